"""Who may ask, how often and with how much. It is settled before a request's body is read."""

import ipaddress
import secrets
import time
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from fastapi import HTTPException, Request
from fastapi.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from turgor.web.page import EDITION

MAX_UPLOAD_BYTES = 100 * 10**6
MAX_JSON_BYTES = 64 * 10**3
REQUESTS_PER_S = 200
BURST_REQUESTS = 2000
_COOKIE_S = 365 * 86400
_MAX_CLIENTS = 10_000
_CONTENT_POLICY = b"default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'; base-uri 'none'"
_HEADERS = [
    (b"content-security-policy", _CONTENT_POLICY),
    (b"turgor-page", EDITION.encode()),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"private, no-cache"),
]


@dataclass(frozen=True)
class Access:
    token: str | None = None
    """None only where the server is for this machine alone."""
    names: tuple[str, ...] = ()
    """Host names to answer to, besides localhost."""

    def knows(self, host: str) -> bool:
        """Another site can point its own name at us, but it can't put itself behind a bare address."""
        try:
            return ipaddress.ip_address(host).is_loopback or self.token is not None
        except ValueError:
            return host in ("localhost", *self.names)


@dataclass(eq=False)
class Gate:
    app: ASGIApp
    access: Access
    allowances: dict[str, tuple[float, float]] = field(default_factory=dict)
    """A token bucket for each client: how many requests it had left, and when."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = list(message.get("headers", ()))
                given = {name for name, _ in headers}
                message["headers"] = headers + [(name, value) for name, value in _HEADERS if name not in given]
            await send(message)

        request = Request(scope)
        is_upload = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
        limit = MAX_UPLOAD_BYTES if is_upload and request.method == "POST" else MAX_JSON_BYTES
        try:
            self._limit_rate(request)
            self._check_site(request)
            answer = self._sign_in(request) or self.app
            if int(request.headers.get("content-length", 0)) > limit:
                raise _too_large(limit)
        except HTTPException as refusal:
            answer = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
        await answer(scope, _limited(receive, limit), send_with_headers)

    def _limit_rate(self, request: Request) -> None:
        if len(self.allowances) > _MAX_CLIENTS:
            self.allowances.clear()
        client = request.client.host if request.client else ""
        now = time.monotonic()
        left, then = self.allowances.get(client, (BURST_REQUESTS, now))
        left = min(BURST_REQUESTS, left + (now - then) * REQUESTS_PER_S)
        if left < 1:
            raise HTTPException(429, f"Over the limit of {REQUESTS_PER_S} requests a second.", {"Retry-After": "1"})
        self.allowances[client] = left - 1, now

    def _check_site(self, request: Request) -> None:
        host = request.headers.get("host", "").lower()
        try:
            known = self.access.knows(urlsplit(f"//{host}").hostname or "")
        except ValueError:
            known = False
        if not known:
            raise HTTPException(
                400, "This server doesn't answer to that host name. Start it with that name, to add it."
            )
        origin = request.headers.get("origin")
        # Other sites may link to the page, but not call the API.
        embedded = request.headers.get("sec-fetch-site") in ("cross-site", "same-site") and request.scope["path"] != "/"
        if embedded or (origin is not None and origin.lower().partition("://")[2] != host):
            raise HTTPException(403, "Requests from other sites are refused.")

    def _sign_in(self, request: Request) -> Response | None:
        """The link's token is traded for a cookie, which keeps it out of the address bar."""
        token = self.access.token
        if token is None:
            return None
        # Cookies don't tell ports apart.
        cookie = f"turgor-{request.scope['server'][1]}"
        linked = request.query_params.get("token") if request.scope["path"] == "/" else None
        bearer = request.headers.get("authorization", "").partition(" ")[2]
        given = linked or bearer or request.cookies.get(cookie, "")
        if not secrets.compare_digest(given.encode(), token.encode()):
            detail = "Open the link, or scan the QR code, that `turgor serve` showed when it started."
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        if not linked:
            return None
        welcome = RedirectResponse("/", 303)
        welcome.set_cookie(cookie, token, _COOKIE_S, httponly=True, secure=request.scope["scheme"] == "https")
        return welcome


def _limited(receive: Receive, limit: int) -> Receive:
    """A sender need not state its length, nor state it truly."""
    size = 0

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > limit:
            raise _too_large(limit)
        return message

    return counting


def _too_large(limit: int) -> HTTPException:
    return HTTPException(413, f"The request is over the limit of {limit / 10**6:g} MB. Send fewer or smaller files.")
