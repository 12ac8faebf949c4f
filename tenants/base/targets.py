"""Decides whether an address that a tenant supplies may be reached, and at which IP address."""

import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from django.conf import settings

from tenants.base.refusals import Refusal

# A name or an IPv4 address, or else an IPv6 address.
_HOST = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*|[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*")


class Target(NamedTuple):
    host: str
    port: int
    path: str
    tls: bool
    trusted: bool  # named by the operator


def url_target(url: str) -> Target:
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna").decode()
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        host = ""
    if not host or parts.scheme not in ("http", "https") or not url.isprintable() or " " in url:
        raise Refusal("invalid_address", "Give an address such as https://example.com/hook.")
    if parts.username is not None:
        raise Refusal("invalid_address", "Leave the user name and password out of the address.")
    trusted = _is_trusted(host, port)
    if parts.scheme == "http" and not trusted:
        raise _not_allowed("Use an https:// address")
    path = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    return Target(host, port, quote(path, "%/?&=:@+,;!$'()*[]"), parts.scheme == "https", trusted)


def host_target(host: str, port: int, plain: bool) -> Target:
    if not _HOST.fullmatch(host):
        raise Refusal("invalid_address", "Give only the server's name, such as smtp.example.com.")
    trusted = _is_trusted(host, port)
    if plain and not trusted:
        raise _not_allowed("Choose an encrypted connection")
    return Target(host, port, "", not plain, trusted)


def _is_trusted(host: str, port: int) -> bool:
    name = f"[{host}]" if ":" in host else host
    allowed = {entry.strip().lower() for entry in settings.OUTBOUND_ALLOWED_HOSTS}
    return bool(allowed & {name, f"{name}:{port}"})


def resolve(target: Target) -> str:
    from requests_hardened.ip_filter import (  # type: ignore[import-untyped]
        InvalidIPAddress,
        get_ip_address,
    )

    if target.trusted:
        return target.host
    with suppress(InvalidIPAddress):
        address, _ = get_ip_address(target.host, target.port, allow_loopback=False)
        wraps_another = getattr(address, "sixtofour", None) or getattr(address, "teredo", None)
        if not (address.is_reserved or wraps_another or getattr(address, "is_site_local", False)):
            return str(address)
    raise _not_allowed("That address is on a private network. Use a public one")


def _not_allowed(advice: str) -> Refusal:
    return Refusal(
        "address_not_allowed",
        f"{advice}, or ask whoever runs this server to add the host to OUTBOUND_ALLOWED_HOSTS.",
    )
