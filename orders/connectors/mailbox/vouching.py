"""Whether the shop's own mail server vouches for a sender (RFC 8601).

A sender can add any header, but only below those of the server that receives the mail. So only
the topmost Authentication-Results counts. The server also copies words of the sender's into it,
in comments and quoted strings, so these are taken out before it is read.
"""

import re
from typing import NamedTuple

from orders.connectors.mailbox.headers import Headers
from orders.connectors.smtp.addresses import domain_of, wire_address


class Verdict(NamedTuple):
    server: str = ""
    passed_for: str = ""  # the domain in From, if DMARC passed


def is_vouched_for(headers: Headers, authserv_id: str) -> bool:
    if not (authserv_id and headers.has_one_sender):
        return False
    return verdict_of(headers) == (authserv_id, domain_of(wire_address(headers.sender) or ""))


def verdict_of(headers: Headers) -> Verdict:
    value = headers.first("authentication-results").lower()
    first, *results = _bare(value).split(";")
    server = next(iter(first.split()), "")
    if "=" in server or headers.is_cut("authentication-results"):  # Some servers give no name.
        return Verdict()
    dmarc = [
        re.sub(r" ?= ?", "=", " ".join(result.split())).split()
        for result in results
        if re.match(r"\s*dmarc\b", result)
    ]
    if len(dmarc) != 1 or dmarc[0][0] != "dmarc=pass":
        return Verdict(server)
    domains = [word.partition("=")[2] for word in dmarc[0] if word.startswith("header.from=")]
    return Verdict(server, domains[0] if len(domains) == 1 else "")


def _bare(value: str) -> str:
    """Drops comments, and quoted strings that are more than a name. Blank if one never ends."""
    kept, depth, quoted = "", 0, None
    for piece in re.findall(r'\\.|[()"]|[^()"\\]+', value):
        if quoted is not None and piece == '"':
            kept, quoted = kept + (quoted if re.fullmatch(r"[\w.-]+", quoted) else "?"), None
        elif quoted is not None:
            quoted += piece
        elif piece in ("(", ")"):
            kept, depth = f"{kept} ", depth + (1 if piece == "(" else -1)
            if depth < 0:
                return ""
        elif not depth and piece == '"':
            quoted = ""
        elif not depth:
            kept += piece
    return "" if depth or quoted is not None else kept
