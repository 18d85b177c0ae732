"""The guard that stands before every HTTP server: `serve`, `ui` and `mcp --http`.

A token comes as a bearer token, or at the start of the path: /token/TOKEN/. There it needs no
cookie, which a browser would also send to every other account's port on this machine.
"""

import json
import re

from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from semmem import limits
from semmem.records import json_form
from semmem.servers.listening import is_loopback
from semmem.servers.tokens import Tokens

_TOKEN_IN_PATH = re.compile(r"/token/([^/]+)(.*)", re.DOTALL)
_HEADERS = [
    # With Trusted Types on and no policy, the browser refuses to parse any string as markup.
    (
        b"content-security-policy",
        b"default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        b"require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),  # the page's address holds the token
    (b"cache-control", b"no-store"),  # erased text must not live on in a cache
]


def guarded(app: ASGIApp, tokens: Tokens) -> ASGIApp:
    """`app` gets a request without the token in its path, and with its `state.grant`."""
    limited = RequestBodyLimitMiddleware(app, limits.SOURCE_BYTES)

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        if scope["type"] == "lifespan":
            return await app(scope, receive, send)
        scheme, _, token = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
        grant = tokens.grant_of(token.strip()) if scheme.lower() == b"bearer" else None
        if in_path := _TOKEN_IN_PATH.fullmatch(scope["path"]):
            grant = tokens.grant_of(in_path[1])
            scope = {**scope, "path": in_path[2], "raw_path": None}
        request = Request(scope)
        request.state.grant = grant
        if in_path and grant and not in_path[2]:
            handler: ASGIApp = RedirectResponse(f"{in_path[0]}/")  # the page's links are relative
        else:
            handler = _own_reply(request, tokens) or limited
        return await handler(scope, receive, send_with_headers)

    return guard


def as_json(value: object, status: int = 200) -> Response:
    """As the command's --json gives it."""
    return Response(json.dumps(value, default=json_form), status, media_type="application/json")


def failure(status: int, message: str) -> Response:
    return as_json({"error": message}, status)


def _own_reply(request: Request, tokens: Tokens) -> Response | None:
    """A refusal or the health check's answer, or `None` if the request is for the app."""
    if request.scope["path"] == "/health":
        return as_json("ok")
    if request.state.grant is None and request.scope["path"] != "/openapi.json":
        advice = "Use the address that semmem printed at its start, or Authorization: Bearer TOKEN."
        refusal = failure(401, f"A token is needed. {advice}")
        refusal.headers["WWW-Authenticate"] = "Bearer"
        return refusal
    if tokens.own and not _is_local(request):
        return failure(403, "The store's own token is not for other hosts, or other sites' pages.")
    length = request.headers.get("content-length", "")
    if length.isdecimal() and int(length) > limits.SOURCE_BYTES:
        return failure(413, f"The content is over the limit of {limits.SOURCE_BYTES:,} bytes.")
    return None


def _is_local(request: Request) -> bool:
    """The Host check stops DNS rebinding, and the Origin check stops another site's scripts."""
    host = request.headers.get("host", "")
    name = re.sub(r":\d+$", "", host).strip("[]").lower()
    return is_loopback(name) and request.headers.get("origin") in (None, f"http://{host}")
