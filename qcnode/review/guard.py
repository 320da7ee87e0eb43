"""What holds for every request: who may connect, how large it may be, and that it is not forged."""

from urllib.parse import urlsplit

from fastapi import HTTPException, Request
from fastapi.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from qcnode.settings.fields import is_loopback, parse_address
from qcnode.settings.operation import Web

_UPLOADS = ("/api/upload", "/dicomweb/")
_LARGEST_BODY = 64 << 10
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; style-src 'unsafe-inline'; img-src 'self' data:; "
        b"frame-ancestors 'none'; form-action 'self'; base-uri 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def from_proxy(request: Request, settings: Web) -> bool:
    peer = request.client and parse_address(request.client.host)
    return peer is not None and any(peer in network for network in settings.proxies)


def client_address(request: Request, settings: Web) -> str:
    forwarded = request.headers.get("x-forwarded-for", "").rpartition(",")[2].strip()[:45]
    direct = request.client.host if request.client else ""
    return forwarded if forwarded and from_proxy(request, settings) else direct


class Guard:
    def __init__(self, app: ASGIApp, settings: Web) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, received = Request(scope), 0
        limit = (
            self._settings.upload_mb << 20 if scope["path"].startswith(_UPLOADS) else _LARGEST_BODY
        )
        too_large = f"it is larger than {limit >> 20} MB" if limit >> 20 else "it is too large"

        async def limited() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > limit:
                raise HTTPException(413, too_large)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        app = self._app
        if problem := self._problem(request):
            app = JSONResponse({"error": problem}, 403)
        elif int(request.headers.get("content-length", 0)) > limit:
            app = JSONResponse({"error": too_large}, 413)
        return await app(scope, limited, with_headers)

    def _problem(self, request: Request) -> str | None:
        settings, headers = self._settings, request.headers
        local = request.client is not None and is_loopback(request.client.host)
        if not (settings.certificate or local or from_proxy(request, settings)):
            return "without HTTPS, only the proxy may connect"
        if request.method in ("GET", "HEAD"):
            return None
        # Browsers say where a request comes from, and no page can make them lie.
        if site := headers.get("sec-fetch-site"):
            ours = site in ("same-origin", "none")
        else:
            ours = "origin" not in headers or urlsplit(headers["origin"]).netloc == headers.get(
                "host"
            )
        return None if ours else "the request comes from another site"
