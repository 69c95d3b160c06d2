"""Made-up machines: ROCm layouts and KFD topologies under a sysroot."""

import io
import sys
import tarfile
import venv
from pathlib import Path

from support import write

VERSIONS = {"gfx90a": 90010, "gfx942": 90402, "gfx950": 90500, "gfx1036": 100306, "gfx1100": 110000, "gfx1370": 130700}
NODES = "sys/class/kfd/kfd/topology/nodes"

# Like AMD's, it has no lock of its own, and it deletes the archive last.
ROCM_SDK_MAIN = """
    import pathlib, tarfile, time
    site = pathlib.Path(__file__).parent.parent
    with open(site / "expansions.log", "a") as log:
        log.write("expanding\\n")
    time.sleep(0.3)
    with tarfile.open(site / "rocm_sdk_devel/_devel.tar") as archive:
        archive.extractall(site)
    (site / "rocm_sdk_devel/_devel.tar").unlink()
"""
DEVEL_FILES = ("__init__.py", "bin/hipcc", "include/hip/hip_runtime.h", "lib/cmake/hip/hip-config.cmake")


def add_gpus(sysroot, *archs):
    write(sysroot, {f"{NODES}/0/properties": "cpu_cores_count 64\nsimd_count 0\n", "dev/kfd": ""})
    for number, arch in enumerate(archs):
        values = {
            "simd_count": 416,
            "simd_per_cu": 4,
            "gfx_target_version": VERSIONS[arch],
            "vendor_id": 4098,
            "device_id": 0x74A5 if arch == "gfx942" else 1,
            "location_id": (number + 1) << 8,
            "drm_render_minor": 128 + 2 * number,
            "unique_id": 0xABC0_0000_0000_0000 + (number << 48),
            "num_xcc": 8,
        }
        node = f"{NODES}/{number + 1}"
        write(
            sysroot,
            {
                f"{node}/properties": "".join(f"{key} {value}\n" for key, value in values.items()),
                f"{node}/mem_banks/0/properties": f"size_in_bytes {64 * 2**30}\n",
                f"{node}/gpu_id": f"{1000 + number}\n",
                f"dev/dri/renderD{128 + 2 * number}": "",
            },
        )
    return sysroot


def add_rocm(home, version=None, extra=None):
    files = {"bin/hipcc": "#!/bin/sh\n", "include/hip/hip_runtime.h": "", "lib/libamdhip64.so.6": ""}
    return write(home, files | ({".info/version": f"{version}\n"} if version else {}) | (extra or {}))


def tar_of(files, mode="w"):
    """A value is a file's text, or a TarInfo's fields."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, content in files.items():
            member, data = tarfile.TarInfo(name), content.encode() if isinstance(content, str) else b""
            member.size, member.mode = len(data), 0o755
            for key, value in content.items() if isinstance(content, dict) else ():
                setattr(member, key, value)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def core_wheel(version):
    return {
        "_rocm_sdk_core/__init__.py": "",
        "_rocm_sdk_core/bin/hipcc": "#!/bin/sh\n",
        "_rocm_sdk_core/include/hip/hip_runtime.h": "",
        f"rocm_sdk_core-{version}.dist-info/METADATA": f"Name: rocm-sdk-core\nVersion: {version}\n",
    }


def devel_wheel():
    archive = tar_of({f"_rocm_sdk_devel/{name}": "" for name in DEVEL_FILES})
    return {"rocm_sdk_devel/__init__.py": "", "rocm_sdk_devel/_devel.tar": archive}


def add_interpreter(folder, files):
    """A real virtual environment, with these in its site-packages."""
    venv.create(folder, symlinks=True)
    site = write(Path(folder, f"lib/python3.{sys.version_info[1]}/site-packages"), files)
    return Path(folder, "bin/python"), site
