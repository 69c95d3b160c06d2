"""The least that `docker run` needs to reach the usable GPUs."""

from __future__ import annotations

import stat
from collections.abc import Sequence
from pathlib import Path

from rocm_ci.rocm.gpu import Gpu


def arguments(sysroot: Path, gpus: Sequence[Gpu]) -> list[str]:
    """Only our own render devices go in, so the container needs no mask. Groups are numbers: names differ in images."""
    if not gpus:
        return []
    nodes = [Path(gpu.render_device) for gpu in gpus if gpu.render_device] or [sysroot / "dev/dri"]
    devices = [device for device in (sysroot / "dev/kfd", sysroot / "dev/dxg", *nodes) if device.exists()]
    inner = [entry for device in devices for entry in (device.glob("renderD*") if device.is_dir() else [device])]
    groups = sorted({info.st_gid for info in map(Path.stat, inner) if not info.st_mode & stat.S_IWOTH})
    pairs = [("--device", str(device)) for device in devices] + [("--group-add", str(group)) for group in groups]
    return [word for pair in pairs for word in pair]
