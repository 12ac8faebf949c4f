"""Takes secrets out of text before it is stored, and contact details before it is exported."""

import re
from collections.abc import Callable, Collection
from typing import Any

_SHORTEST_SECRET = 6
# No pattern matches a quotation mark, so redacted JSON is still valid.
_VALUE = r"[^\s\"'\\,;&]"
_NAME = r"(?:api[ _-]?key|password|passwd|secret|(?:access|auth|api)[ _-]?token|\btoken)"
_SECRETS = re.compile(
    r"\b(?:sk-[\w-]{8,}|[sr]k_(?:live|test)_\w{8,}|cf_[\w-]{20,}|shp[a-z]{2}_\w{8,}"
    r"|whsec_[\w+/=]{8,}|gh[a-z]_\w{20,}|AKIA[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]+\.[\w-]+)"
    rf"|(?P<lead>(?i:\bbearer )(?={_VALUE}*\d)|(?i:{_NAME})(?:\\?\" ?: ?\\?\"| ?[:=] ?))"
    rf"{_VALUE}{{4,}}"
    r"|(?P<login>://[^\s/:@\"]*:)[^\s/@\"]+(?=@)"
)
_EMAIL = re.compile(r"(?<![\w.+'-])[\w.+'-]+@[\w-]+(?:\.[\w-]+)+")
_PHONE = re.compile(
    r"(?<![\w.,-])(?:\+\d(?:[ ().-]{0,2}\d){7,14}|\(?0\d(?:[ ()-]{0,2}\d){7,10}"
    r"|\(?\d{3}\)?[ .-]?\d{3}[ .-]\d{4})(?![\w-])"
)
CONTACT = f"{_EMAIL.pattern}|{_PHONE.pattern}"
# PostgreSQL stores neither, and a model can write both.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def without_secrets(text: str, known: Collection[str] = ()) -> str:
    for secret in known:
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "[secret]")
    text = _SECRETS.sub(lambda found: f"{found['lead'] or found['login'] or ''}[secret]", text)
    return _UNSTORABLE.sub("\ufffd", text)


def without_contacts(text: str) -> str:
    return _PHONE.sub("[phone]", _EMAIL.sub("[e-mail]", text))


def throughout(value: Any, clean: Callable[[str], str]) -> Any:
    """Applies `clean` to every text in a JSON value."""
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, dict):
        return {key: throughout(inner, clean) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [throughout(inner, clean) for inner in value]
    return value
