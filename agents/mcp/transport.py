"""Hands one Django request to the SDK's stateless transport, and returns its answer."""

import asyncio
from collections.abc import MutableMapping
from typing import Any

from asgiref.sync import async_to_sync
from django.http import HttpRequest, HttpResponse
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings

Message = MutableMapping[str, Any]

# Django has checked the host, and the view the origin.
_ALREADY_CHECKED = TransportSecuritySettings(enable_dns_rebinding_protection=False)


def exchange(server: Server[Any], request: HttpRequest) -> HttpResponse:
    scope = {
        "type": "http",
        "method": request.method,
        "path": request.path,
        "query_string": b"",
        "headers": [
            (name.lower().encode(), value.encode("latin-1", "replace"))
            for name, value in request.headers.items()
        ],
    }
    start, *parts = async_to_sync(_serve)(server, scope, request.body)
    return HttpResponse(
        b"".join(part.get("body", b"") for part in parts),
        status=start["status"],
        headers={name.decode(): value.decode("latin-1") for name, value in start["headers"]},
    )


async def _serve(server: Server[Any], scope: Message, body: bytes) -> list[Message]:
    incoming: asyncio.Queue[Message] = asyncio.Queue()
    incoming.put_nowait({"type": "http.request", "body": body})
    sent: list[Message] = []

    async def send(message: Message) -> None:
        sent.append(message)

    manager = StreamableHTTPSessionManager(
        server, json_response=True, stateless=True, security_settings=_ALREADY_CHECKED
    )
    async with manager.run():
        await manager.handle_request(scope, incoming.get, send)
    return sent
