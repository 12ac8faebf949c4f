"""Names why a call to a provider failed, in words that hold no credential."""

import json
import socket
import ssl
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from agents.harness.redaction import without_secrets
from agents.harness.types import ModelError
from agents.providers.config import Config, known_keys
from tenants.base.errors import causes
from tenants.base.outbound import retry_after

_BY_STATUS = {
    400: ("bad_request", "refused the request"),
    401: ("invalid_key", "did not accept the key. Check {PROVIDER}_API_KEY"),
    402: ("no_credit", "says that the account has no credit left"),
    403: ("access_denied", "does not let this key use that model"),
    404: ("model_not_found", "has no such model or address. Check {PROVIDER}_MODEL and the URL"),
    408: ("timeout", "gave up waiting for the request"),
    413: ("request_too_large", "finds the request too large. Lower MODEL_CONTEXT_TOKENS"),
    429: ("rate_limited", "asks for fewer requests"),
}
_BY_CLASS = {
    3: ("redirected", "sent the request elsewhere. Put the new address in {PROVIDER}_BASE_URL"),
    4: _BY_STATUS[400],
    5: ("provider_unavailable", "is failing or overloaded"),
}
# The types and codes with which a busy server ends a stream, and the status that each stands for.
_BUSY = {
    **dict.fromkeys(("429", "rate_limit_error", "rate_limit_exceeded", "slow_down"), 429),
    **dict.fromkeys(("502", "503", "529", "service_unavailable_error"), 503),
    **dict.fromkeys(("overloaded_error", "server_is_overloaded"), 503),
}


def malformed() -> ModelError:
    return ModelError(
        "malformed_reply", "The server's reply is not in this provider's format. Check the URL."
    )


def reported(error: Any, config: Config) -> ModelError:
    """An error inside a reply whose status was 200. Unless the server is busy, it is final."""
    inner = error.get("error") or error if isinstance(error, dict) else None
    names = [inner.get("type"), inner.get("code")] if isinstance(inner, dict) else []
    if status := next((_BUSY[str(name)] for name in names if str(name) in _BUSY), None):
        code, what = _meaning(status)
        return ModelError(code, f"{config.host} {what}.{_words(error)}", transient=True)
    return ModelError("provider_error", f"{config.host} reported an error.{_words(error)}")


def explain(error: Exception, config: Config) -> ModelError:
    """Both SDKs give their exceptions the same names and fields."""
    kinds = {kind.__name__ for kind in type(error).__mro__}
    status, body = getattr(error, "status_code", 200), getattr(error, "body", None)
    if status != 200:
        return _from_status(status, body, error.response.headers, config)  # type: ignore[attr-defined]
    chain = causes(error)
    if any(isinstance(cause, socket.gaierror) for cause in chain):
        return ModelError("dns_failure", f"The name {config.host} was not found.", transient=True)
    if "APITimeoutError" in kinds or "TimeoutException" in kinds:
        detail = f"{config.host} said nothing for {config.timeout:g} seconds (MODEL_TIMEOUT)."
        return ModelError("timeout", detail, transient=True)
    if tls := next((cause for cause in chain if isinstance(cause, ssl.SSLError)), None):
        detail = f"No secure connection to {config.host}: {getattr(tls, 'reason', 'unknown')}."
        return ModelError("tls_failure", detail, transient=isinstance(tls, ssl.SSLEOFError))
    if "APIConnectionError" in kinds or "TransportError" in kinds:
        detail = f"The connection to {config.host} was refused or lost."
        return ModelError("connection_failed", detail, transient=True)
    return reported(body, config) if "APIError" in kinds else malformed()


def _from_status(status: int, body: Any, headers: Mapping[str, str], config: Config) -> ModelError:
    # OpenAI reports an account with no credit as a rate limit, but retrying will not help.
    meaning = 402 if "insufficient_quota" in str(body) else status
    code, what = _meaning(meaning)
    # An error about a key often quotes part of it.
    words = "" if status in (401, 403) else _words(body)
    what = what.format(PROVIDER=config.provider.upper())
    return ModelError(
        code,
        f"{config.host} {what} (HTTP {status}).{words}",
        transient=meaning in (408, 429) or status >= 500,
        retry_after=retry_after(headers),
    )


def _meaning(status: int) -> tuple[str, str]:
    return _BY_STATUS.get(status) or _BY_CLASS.get(status // 100, _BY_CLASS[5])


def _words(error: Any) -> str:
    message = " ".join(_message(error).split())
    return f" It said: {without_secrets(message, known_keys())[:300]}" if message else ""


def _message(error: Any) -> str:
    """OpenRouter's own message is vague. It quotes the provider's reply in `metadata.raw`."""
    match error:
        case {"metadata": {"raw": raw}} if inner := _message(raw):
            return inner
        case dict():
            return _message(error.get("error") or error.get("message"))
        case [first, *_]:
            return _message(first)
        case str() if error.lstrip().startswith(("{", "[")):
            with suppress(ValueError):
                return _message(json.loads(error))
    return error if isinstance(error, str) and not error.lstrip().startswith("<") else ""
