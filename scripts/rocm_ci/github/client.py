"""The one client of GitHub's REST API."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urljoin, urlsplit

from rocm_ci import __version__
from rocm_ci.errors import BadEnvironment, BadInput
from rocm_ci.text import first_line

if TYPE_CHECKING:
    import requests

ACTIONS_LOGIN = "github-actions[bot]"
_PUBLIC_API = "https://api.github.com"
_PAUSES = (0.5, 1, 2)  # between tries
_MOST_WAITING = 150  # seconds that one command spends on rate limits
_SECONDARY_WAIT = 60  # what GitHub asks for when it names no time
_MOST_PAGES = 200
_MOST_REDIRECTS = 5


class Unreachable(BadEnvironment):
    """GitHub did not do what was asked, or did not say whether it had."""


class Refused(Unreachable):
    def __init__(self, status: int, reason: str, what: str) -> None:
        fix = "check the token and the job's `permissions`" if status in (401, 403, 404) else "check the request"
        super().__init__(f"GitHub refused {what} ({status} {reason}); {fix}")
        self.status, self.reason = status, reason


def connect(environ: Mapping[str, str], token: str = "") -> GitHub | None:
    """None with no token or repository. Under act too, unless it is pointed at a server of the user's own."""
    token = (token or environ.get("GITHUB_TOKEN") or environ.get("GH_TOKEN", "")).strip()
    api, repository = environ.get("GITHUB_API_URL") or _PUBLIC_API, environ.get("GITHUB_REPOSITORY", "")
    if not (token and repository) or ("ACT" in environ and api.rstrip("/") == _PUBLIC_API):
        return None
    if not (token.isascii() and token.isprintable()):
        raise BadInput("the token holds a line break or other odd characters; paste it again")
    return GitHub(api, repository, token, environ.get("GITHUB_SERVER_URL") or "https://github.com")


def require(environ: Mapping[str, str], token: str = "") -> GitHub:
    if github := connect(environ, token):
        return github
    raise BadInput("this needs GitHub; set GITHUB_TOKEN and GITHUB_REPOSITORY (and under act, GITHUB_API_URL)")


def segment(text: str) -> str:
    """Text as one step of a path."""
    return quote(text, safe="")


class GitHub:
    """A path is within the repository, unless it starts with a slash."""

    timeout = 30.0

    def __init__(self, api: str, repository: str, token: str, server: str = "https://github.com") -> None:
        self.repository, self.server, self.token = repository, server.rstrip("/"), token
        self.sleep: Callable[[float], None] = time.sleep
        self._api = api.rstrip("/")
        self._waited = 0.0
        self._writers: dict[str, bool] = {}

    @property
    def home(self) -> str:
        return f"{self.server}/{self.repository}"

    @cached_property
    def login(self) -> str:
        """Whose name our writes bear. The job's own token may not ask."""
        try:
            return str(self.get("/user")["login"])
        except Refused:
            return ACTIONS_LOGIN

    def can_write(self, login: str) -> bool:
        if login not in self._writers:
            found = self.find(f"collaborators/{segment(login)}/permission") if login else None
            self._writers[login] = found is not None and found["permission"] in ("admin", "write")
        return self._writers[login]

    def get(self, path: str, **query: object) -> Any:
        return self._json(self._request("GET", self._url(path), params=query))

    def find(self, path: str) -> Any:
        """None if there is no such thing."""
        try:
            return self.get(path)
        except Refused as refusal:
            if refusal.status != 404:
                raise
        return None

    def pages(self, path: str, key: str = "", /, **query: object) -> Iterator[Any]:
        """`key` names the list, where a reply wraps it in an object."""
        response = self._request("GET", self._url(path), params={"per_page": 100, **query})
        for _ in range(_MOST_PAGES):
            data = self._json(response)
            entries = data.get(key) if key and isinstance(data, dict) else data
            if not isinstance(entries, list):
                raise Unreachable(f"GitHub gave no list for {path}; check GITHUB_API_URL")
            yield from entries
            if "next" not in response.links:
                return
            response = self._request("GET", urljoin(response.url, response.links["next"]["url"]))
        raise Unreachable(f"GitHub lists more than {_MOST_PAGES * 100:,} {path}, which is more than we read")

    def send(self, method: str, path: str, body: object = None) -> Any:
        """For a write that may safely happen twice."""
        return self._json(self._request(method, self._url(path), json=body))

    def create(self, path: str, body: object = None, existing: Callable[[], Any] | None = None) -> Any:
        """A POST that must not happen twice. If no answer comes, it is repeated only when `existing` finds nothing."""
        for pause in _PAUSES if existing else ():
            try:
                return self._json(self._request("POST", self._url(path), json=body, repeatable=False))
            except Refused:
                raise
            except Unreachable:
                self.sleep(pause)
                if existing and (found := existing()):
                    return found
        return self._json(self._request("POST", self._url(path), json=body, repeatable=False))

    def download(self, path: str, limit: int) -> bytes:
        """At most the last `limit` bytes of a log or an archive, which GitHub keeps on another host."""
        import requests

        response, data = self._request("GET", self._url(path), stream=True, abroad=True), bytearray()
        deadline = time.monotonic() + 4 * self.timeout
        try:
            for chunk in response.iter_content(2**20):
                data += chunk
                del data[:-limit]
                if time.monotonic() > deadline:
                    raise requests.Timeout
        except requests.RequestException:
            raise Unreachable(f"the download of {path} broke off; try again") from None
        finally:
            response.close()
        return bytes(data)

    @cached_property
    def _session(self) -> requests.Session:
        import requests  # most commands never call GitHub, and need not wait for this

        session = requests.Session()
        session.headers.update(
            {
                "Accept": "application/vnd.github+json",
                "X-GitHub-Api-Version": "2022-11-28",
                "User-Agent": f"rocm-ci/{__version__}",
            }
        )
        return session

    def _url(self, path: str) -> str:
        return (
            f"{self._api}{path}" if path.startswith("/") else f"{self._api}/repos/{self.repository}/{path}".rstrip("/")
        )

    def _is_api(self, url: str) -> bool:
        return urlsplit(url.lower())[:2] == urlsplit(self._api.lower())[:2]

    def _authorise(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._is_api(request.url or ""):
            request.headers["Authorization"] = f"Bearer {self.token}"
        return request

    def _request(self, method: str, url: str, *, repeatable: bool = True, **options: Any) -> requests.Response:
        import requests

        what, pauses = f"{method} {urlsplit(url).path}", list(_PAUSES if repeatable else ())
        while True:
            try:
                response = self._following(method, url, **options)
            except requests.RequestException as error:
                cause = type(error).__name__  # its text may hold a signed address
            else:
                if response.ok:
                    return response
                if (wait := _rate_limit(response)) is not None:
                    self._wait(wait)
                    continue
                if response.status_code < 500:
                    raise Refused(response.status_code, _reason(response).replace(self.token, "***"), what)
                cause = f"status {response.status_code}"
            if not pauses:
                raise Unreachable(f"GitHub did not answer {what} ({cause}); try again later")
            self.sleep(pauses.pop(0))

    def _following(self, method: str, url: str, *, abroad: bool = False, **options: Any) -> requests.Response:
        for _ in range(_MOST_REDIRECTS):
            if not (abroad or self._is_api(url)):
                raise Refused(421, f"it points to {urlsplit(url).hostname}, another host", method)
            response = self._session.request(
                method, url, auth=self._authorise, timeout=self.timeout, allow_redirects=False, **options
            )
            if not response.is_redirect:
                return response
            url, options = urljoin(url, response.headers["Location"]), {**options, "params": None}
        raise Refused(421, "too many redirects", method)

    def _wait(self, seconds: float) -> None:
        self._waited += seconds
        if self._waited > _MOST_WAITING:
            raise Unreachable(f"GitHub's rate limit is spent for {seconds:.0f} s more; try again then")
        self.sleep(seconds)

    def _json(self, response: requests.Response) -> Any:
        try:
            return response.json() if response.content else None
        except (ValueError, RecursionError):
            raise Unreachable(f"{self._api} did not answer in JSON; check GITHUB_API_URL and any proxy") from None


def _rate_limit(response: requests.Response) -> float | None:
    """How long to wait, if the request was turned away for the hourly limit or for a burst."""
    if response.status_code not in (403, 429):
        return None
    after, reset = response.headers.get("Retry-After", ""), response.headers.get("X-RateLimit-Reset", "")
    if after.isdecimal():
        return max(1, int(after))
    if response.headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
        return max(0, int(reset) - time.time()) + 1
    return _SECONDARY_WAIT if response.status_code == 429 or "rate limit" in _reason(response).lower() else None


def _reason(response: requests.Response) -> str:
    try:
        return first_line(str(response.json()["message"]))
    except (ValueError, TypeError, LookupError):
        return response.reason
