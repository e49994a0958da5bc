"""HTTP to one server: its key, proxy, redirects and time limit."""

import errno
import ipaddress
import json
import os
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple
from urllib.request import getproxies, proxy_bypass

import aiohttp
from pydantic_core import from_json, to_json
from yarl import URL

from storygen.backends.exchange import api_key, safe
from storygen.backends.failures import Fault, HttpFailure
from storygen.errors import StorygenError
from storygen.recipe.server_settings import ModelSettings

_JSON = {"Content-Type": "application/json"}
_ACCOUNT_HEADERS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


class Response(NamedTuple):
    status: int
    # Parsed JSON, or else the text.
    body: Any
    retry_after: float


class Connection:
    """Made within a running event loop."""

    def __init__(self, url: str, settings: ModelSettings) -> None:
        self.url = url
        self._settings = settings
        self._addresses: dict[str, URL] = {}
        key = api_key(settings)
        if not (key.isascii() and key.isprintable()):
            raise StorygenError(f"{settings.api_key_env} holds a character that no API key has. Set it again.")
        headers = {
            name: os.environ[variable] for name, variable in _ACCOUNT_HEADERS.items() if os.environ.get(variable)
        }
        proxy = _proxy_for(URL(url))
        # The name under which failures are reported.
        self.name = f"{url} (through the proxy {proxy.host}:{proxy.port})" if proxy else url
        self.session = aiohttp.ClientSession(
            # vLLM closes idle connections after 5 s.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4, ssl=_tls() if url[:6] == "https:" else True),
            headers=headers | {"Authorization": f"Bearer {key or 'none'}", "User-Agent": "storygen"},
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=settings.timeout, sock_connect=15),
            proxy=proxy,
        )

    async def close(self) -> None:
        await self.session.close()

    def safe(self, text: str) -> str:
        return safe(text, self._settings)

    async def request(self, path: str, body: dict[str, Any] | None = None, seconds: float | None = None) -> Response:
        """POST `body`, or GET without one. The time limit covers the reply to its last byte."""
        if path not in self._addresses:
            self._addresses[path] = URL(self.url + path)
        options: dict[str, Any] = {"timeout": aiohttp.ClientTimeout(seconds)} if seconds else {}
        if body:
            options |= {"data": _encoded(body), "headers": _JSON}
        try:
            for _ in range(4):
                address, method = self._addresses[path], "POST" if body else "GET"
                async with self.session.request(method, address, allow_redirects=False, **options) as reply:
                    content = await reply.read()
                if not 300 <= reply.status < 400:
                    return Response(reply.status, _parsed(content), _retry_after(reply) if reply.status > 300 else 0)
                target = address.join(URL(reply.headers.get("Location", "")))
                # The key goes to no other server, and a 301 or 302 asks for a GET.
                if reply.status not in (307, 308) or target.origin() not in (address.origin(), _secured(address)):
                    break
                self._addresses[path] = target
        except (aiohttp.ClientError, OSError, ValueError) as error:
            if getattr(error, "errno", None) in (errno.EMFILE, errno.ENFILE):
                # This machine's fault, not the server's.
                raise OSError(errno.EMFILE, os.strerror(errno.EMFILE)) from None
            if isinstance(error, TimeoutError) and not isinstance(error, aiohttp.ClientError):
                cause = f"no whole reply within the timeout of {seconds or self._settings.timeout:g} s"
                raise HttpFailure(self.name, None, cause, Fault.TIMEOUT) from None
            cause = error.message if isinstance(error, aiohttp.ClientResponseError) else str(error)
            raise HttpFailure(self.name, None, self.safe(cause or type(error).__name__), Fault.CRASH) from None
        cause = f"it redirects to {str(target).removesuffix(path)}. If that is your server, give that address"
        raise HttpFailure(self.name, reply.status, self.safe(cause), Fault.ADDRESS)


def _secured(address: URL) -> URL:
    return address.origin().with_scheme("https")


def _proxy_for(url: URL) -> URL | None:
    host = url.host or ""
    with suppress(ValueError):
        if (address := ipaddress.ip_address(host)).is_loopback or address.is_unspecified:
            return None
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or f".{host.rstrip('.')}".endswith(".localhost") or proxy_bypass(f"{host}:{url.port}"):
        return None
    with suppress(ValueError):
        if (parsed := URL(proxy if "://" in proxy else f"http://{proxy}")).scheme in ("http", "https") and parsed.host:
            return parsed
    raise StorygenError(f"The proxy for {url} is no http(s) address. Mend {url.scheme.upper()}_PROXY, or set NO_PROXY.")


def _tls() -> Any:
    """The certificates that the Hub's client trusts too. Python's own default finds none on some systems."""
    import httpx2

    return httpx2.create_ssl_context()


def _encoded(body: dict[str, Any]) -> bytes:
    """pydantic's JSON is several times faster than Python's, but refuses broken characters."""
    try:
        return to_json(body)
    except ValueError:
        return json.dumps(body).encode()


def _parsed(content: bytes) -> Any:
    with suppress(ValueError):
        return from_json(content)
    text = content.decode("utf-8", "replace").removeprefix("\ufeff")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _retry_after(reply: aiohttp.ClientResponse) -> float:
    """Seconds, from a header that holds seconds or a date."""
    value = reply.headers.get("Retry-After", "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError):
        return parsedate_to_datetime(value).timestamp() - time.time()
    return 0.0
