"""E-mail addresses as SMTP carries them."""

import re

import idna

_LOCAL_PART = re.compile(r"""[^\s"(),:;<>@\[\\\]]{1,64}""")
_DOMAIN = re.compile(r"(?=.{1,253}\Z)[a-z0-9-]+(\.[a-z0-9-]+)*", re.IGNORECASE)


def wire_address(address: str) -> str | None:
    """The address with its domain in ASCII, or None unless it is exactly one address.

    The part before the @ has no ASCII form, so a server needs SMTPUTF8 if it has other letters.
    """
    local, _, domain = address.rpartition("@")
    try:
        # Python's own codec follows the rules of 2003, which turn straße.de into another domain.
        domain = domain if domain.isascii() else idna.encode(domain, uts46=True).decode()
    except UnicodeError:
        return None
    is_valid = local.isprintable() and _LOCAL_PART.fullmatch(local) and _DOMAIN.fullmatch(domain)
    # A reader would decode "=?...?=" in a header, and show another address.
    return f"{local}@{domain}" if is_valid and "=?" not in local else None


def domain_of(address: str) -> str:
    return address.rpartition("@")[2]
