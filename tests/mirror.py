"""A loopback server for tarballs and wheels of our own making."""

import hashlib
import io
import threading
import zipfile
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from textwrap import dedent

from machines import ROCM_SDK_MAIN, core_wheel, devel_wheel, tar_of

TARBALL = tar_of(
    {
        "bin/hipcc": "#!/bin/sh\necho hipcc from the tarball\n",
        "include/hip/hip_runtime.h": "",
        ".info/version": "10.0.0\n",
        "lib/libamdhip64.so.7": "x" * 100_000,
        "lib/libamdhip64.so": {"type": b"2", "linkname": "libamdhip64.so.7"},
        "bin/amdclang": {"type": b"1", "linkname": "bin/hipcc"},
    },
    "w:gz",
)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append(self.path)
        mishap = server.mishaps.pop(0) if server.mishaps else None
        body = server.files.get(self.path.partition("?")[0])
        self.send_response(503 if mishap == "busy" else 404 if body is None else 200)
        self.send_header("Content-Type", "text/html" if self.path.endswith("/") else "application/octet-stream")
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        with suppress(OSError):
            self.wfile.write((body or b"")[: 50 if mishap in ("cut", "stall") else None])
        if mishap == "stall":
            server.released.wait(60)

    def log_message(self, *args):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.mishaps, server.released = {}, [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.released.set()
            server.shutdown()


def add_wheel(server, name, version, files, metadata=""):
    stem = f"{name.replace('-', '_')}-{version}"
    files = files | {
        f"{stem}.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}",
        f"{stem}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{stem}.dist-info/RECORD"] = "".join(f"{path},,\n" for path in files)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, content in files.items():
            archive.writestr(path, dedent(content) if isinstance(content, str) else content)
    path = f"/files/{stem}-py3-none-any.whl"
    server.files[path] = buffer.getvalue()
    link = f'<a href="{path}#sha256={hashlib.sha256(buffer.getvalue()).hexdigest()}">{stem}-py3-none-any.whl</a>'
    server.files[f"/whl/{name}/"] = server.files.get(f"/whl/{name}/", b"") + link.encode()


def add_release(server, version):
    extras = ("libraries", "devel", "device-gfx942", "device-gfx90a")
    metadata = f"Requires-Dist: rocm-sdk-core=={version}\n" + "".join(
        f"Provides-Extra: {extra}\nRequires-Dist: rocm-sdk-{extra}=={version}; extra == '{extra}'\n" for extra in extras
    )
    add_wheel(server, "rocm", version, {"rocm_sdk/__main__.py": ROCM_SDK_MAIN}, metadata)
    add_wheel(server, "rocm-sdk-core", version, core_wheel(version))
    for extra in extras:
        add_wheel(server, f"rocm-sdk-{extra}", version, devel_wheel() if extra == "devel" else {f"{extra}.txt": ""})
