"""The kernel, and what it should compute."""

import ctypes

from saxpy.build import library


def reference(a: float, x: list[float], y: list[float]) -> list[float]:
    return [a * left + right for left, right in zip(x, y, strict=True)]


def blocks(size: int) -> int:
    return library().launch_blocks(size)


def on_gpu(a: float, x: list[float], y: list[float]) -> list[float]:
    vector = ctypes.c_float * len(x)
    result = vector(*y)
    if status := library().scale_and_add(len(x), ctypes.c_float(a), vector(*x), result):
        raise RuntimeError(f"HIP error {status}")
    return list(result)
