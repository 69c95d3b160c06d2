"""A stand-in for GitHub on the loopback: HTTP, pages, tokens and planted faults. hub_api.py has its endpoints."""

import json
import re
import threading
import time
import traceback
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import openapi
from hub_api import ROUTES, Call, Fail, Redirect
from hub_state import REPOSITORY, State
from rocm_ci.github.client import GitHub

TOKEN, STRONG, READ_ONLY = "dummy-token", "strong-token", "read-only-token"
_LOGINS = {TOKEN: "github-actions[bot]", READ_ONLY: "github-actions[bot]", STRONG: "admin"}


class Hub(State):
    def __init__(self, folder):
        super().__init__(folder)
        self.url = self.storage = ""
        self.page_size = 100
        self.requests = []  # method, path and token
        self.faults = []  # each a pattern of "METHOD path", and what to do to the next request that matches it
        self.mistakes = []  # against the description
        self.lock = threading.Lock()

    def client(self, token=TOKEN):
        github = GitHub(self.url, REPOSITORY, token, "https://github.example")
        github.sleep = lambda _: None
        return github

    def environ(self, token=TOKEN):
        place = {"GITHUB_REPOSITORY": REPOSITORY, "GITHUB_SERVER_URL": "https://github.example"}
        return {"GITHUB_API_URL": self.url, "GITHUB_TOKEN": token, **place}

    def fail(self, pattern, how, times=1, **headers):
        """`how` is a status, "stall", "garbage", or "lose", which acts on the request and drops the answer."""
        self.faults += [(pattern, how, {name.replace("_", "-"): value for name, value in headers.items()})] * times

    def writes(self):
        return [
            f"{method} {path.removeprefix(f'/repos/{REPOSITORY}/')}"
            for method, path, _ in self.requests
            if method != "GET"
        ]


class _Handler(BaseHTTPRequestHandler):
    def handle_one(self):
        hub, url = self.server.hub, urlsplit(self.path)
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length") or 0)) or "null")
        with hub.lock:
            hub.requests.append((self.command, url.path, token))
            fault = next((each for each in hub.faults if re.search(each[0], f"{self.command} {url.path}")), None)
            _, how, headers = hub.faults.pop(hub.faults.index(fault)) if fault else (None, None, None)
        if how == "stall":
            return time.sleep(1)
        if how == "garbage":
            return self.answer(200, b"<html>")
        if isinstance(how, int):
            return self.answer(how, {"message": "Planted"}, headers)
        if url.path.startswith("/blobs/"):
            return self.answer(200, hub.blobs[url.path])
        with hub.lock:
            answer = self.routed(hub, url, token, body)
        return None if how == "lose" else self.answer(*answer)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = handle_one

    def routed(self, hub, url, token, body):
        try:
            if token not in _LOGINS:
                raise Fail(401, "Bad credentials")
            if token == READ_ONLY and self.command != "GET":
                raise Fail(403, "Resource not accessible by integration")
            template, serve, found = next(
                (template, serve, found)
                for method, template, pattern, serve in ROUTES
                if method == self.command and (found := pattern.fullmatch(url.path))
            )
            query = dict(parse_qsl(url.query))
            openapi.check_request(self.command, template, query, body)
            arguments = [int(each) if each.isdecimal() and len(each) < 12 else unquote(each) for each in found.groups()]
            status, facts = serve(hub, Call(_LOGINS[token], query, body), *arguments)
            facts, headers = self.paged(hub, url, query, facts) if self.command == "GET" else (facts, {})
            return status, openapi.reply(self.command, template, status, facts), headers
        except Redirect as redirect:
            return 302, None, {"Location": hub.storage + redirect.args[0]}
        except Fail as failure:
            return failure.args[0], {"message": failure.args[1]}
        except Exception:
            hub.mistakes.append(f"{self.command} {self.path}\n{traceback.format_exc()[-3000:]}")
            return 400, {"message": "The stand-in does not take this"}

    def paged(self, hub, url, query, facts):
        wrapped = isinstance(facts, dict) and "total_count" in facts
        key = next(name for name in facts if isinstance(facts[name], list)) if wrapped else None
        entries = facts[key] if key else facts
        if not isinstance(entries, list):
            return facts, {}
        size, page = min(int(query.get("per_page", 30)), hub.page_size), int(query.get("page", 1))
        part = entries[(page - 1) * size : page * size]
        following = f'<{hub.url}{url.path}?{urlencode({**query, "page": page + 1})}>; rel="next"'
        return {**facts, key: part} if key else part, {"Link": following} if entries[page * size :] else {}

    def answer(self, status, data, headers=None):
        raw = data if isinstance(data, bytes) else b"" if data is None else json.dumps(data).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(raw), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(raw)

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder):
    """Logs and archives come from a second port, as they come from another host on GitHub."""
    hub = Hub(folder)
    servers = [ThreadingHTTPServer(("127.0.0.1", 0), _Handler) for _ in range(2)]
    hub.url, hub.storage = (f"http://127.0.0.1:{server.server_port}" for server in servers)
    for server in servers:
        server.hub = hub
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield hub
    finally:
        for server in servers:
            server.shutdown()
            server.server_close()
    assert not hub.mistakes, "\n".join(hub.mistakes)
    assert not any(token for _, path, token in hub.requests if path.startswith("/blobs/")), "the token left the API"
