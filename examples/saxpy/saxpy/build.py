"""Compile the kernels with the hipcc in ROCM_HOME."""

import ctypes
import functools
import os
import subprocess
import tempfile
from pathlib import Path

KERNELS = Path(__file__).parent.parent / "kernels"


def targets() -> list[str]:
    """rocm-ci exports GPU_TARGETS on a runner with GPUs. Without any, we build for an MI200."""
    return os.environ.get("GPU_TARGETS", "gfx90a").split(";")


@functools.cache
def compiled() -> bytes:
    hipcc = Path(os.environ["ROCM_HOME"], "bin/hipcc")
    options = [f"--offload-arch={target}" for target in targets()]
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "libsaxpy.so")
        subprocess.run([hipcc, *options, "-shared", "-fPIC", "axpy.hip", "-o", output], cwd=KERNELS, check=True)
        return output.read_bytes()


@functools.cache
def library() -> ctypes.CDLL:
    with tempfile.NamedTemporaryFile(suffix=".so") as file:
        file.write(compiled())
        file.flush()
        return ctypes.CDLL(file.name)
