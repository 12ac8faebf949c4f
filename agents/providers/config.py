"""Which model to call, from the environment alone. There is no default and no fallback."""

from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from typing import NamedTuple
from urllib.parse import urlsplit

from django.conf import settings

from agents.harness.limits import Limits
from tenants.base.refusals import Conflict

ADDRESSES = {
    "openai": "https://api.openai.com/v1",
    "openrouter": "https://openrouter.ai/api/v1",
    "anthropic": "https://api.anthropic.com",
    "compatible": "",
}
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_TIMEOUT = 120  # A model may think for a long time before it sends anything.
_PRICE_FORMAT = (
    "Write MODEL_PRICE as dollars a million tokens in and out, with a decimal point: 0.15,0.60. "
    "The prices of reading the cache and of writing to it may follow."
)


class Price(NamedTuple):
    """Dollars for a million tokens, which is also millionths of a dollar for one."""

    input: Decimal
    output: Decimal
    cache_read: Decimal
    cache_write: Decimal


@dataclass(frozen=True)
class Config:
    provider: str
    model: str
    base_url: str = field(repr=False)
    api_key: str = field(repr=False)
    timeout: float
    price: Price | None
    effort: str  # Left empty, the model thinks as hard as it does by default.

    @property
    def host(self) -> str:
        """Returns only the host, which is safe to show. The full address may hold a secret."""
        return urlsplit(self.base_url).netloc.rpartition("@")[2]


def read_config() -> Config:
    provider = settings.MODEL_PROVIDER.strip().lower()
    if provider not in ADDRESSES:
        fault = "names no known provider" if provider else "is not set"
        raise _not_configured(f"MODEL_PROVIDER {fault}. Set it to {', '.join(ADDRESSES)}.")
    prefix = provider.upper()
    key, model = _setting(f"{prefix}_API_KEY"), _setting(f"{prefix}_MODEL")
    base_url = _setting(f"{prefix}_BASE_URL") or ADDRESSES[provider]
    # A server of one's own often has no key.
    if not key and provider != "compatible":
        raise Conflict("missing_key", f"{prefix}_API_KEY is not set. Put it in the environment.")
    if not (key.isascii() and key.isprintable()):
        raise _not_configured(f"{prefix}_API_KEY has a character that no key has. Copy it again.")
    if not model:
        raise _not_configured(f"{prefix}_MODEL is not set, and there is no default model.")
    if not _is_address(base_url):
        raise _not_configured(f"Set {prefix}_BASE_URL to an address that starts with http.")
    if (effort := _setting("MODEL_EFFORT").lower()) not in ("", *EFFORTS):
        raise _not_configured(f"Set MODEL_EFFORT to one of {', '.join(EFFORTS)}, or leave it out.")
    timeout = float(_number("MODEL_TIMEOUT", _TIMEOUT) or _TIMEOUT)
    return Config(provider, model, base_url, key, timeout, _price(), effort)


def configured_limits() -> Limits:
    usual = Limits()
    dollars = _number("MODEL_RUN_COST_LIMIT", 0) if _setting("MODEL_RUN_COST_LIMIT") else None
    return Limits(
        seconds=float(_number("MODEL_RUN_SECONDS", usual.seconds)),
        cost_micros=None if dollars is None else int(dollars * 1_000_000),
        context_tokens=int(_number("MODEL_CONTEXT_TOKENS", usual.context_tokens)),
        output_tokens=int(_number("MODEL_OUTPUT_TOKENS", usual.output_tokens)),
    )


def known_keys() -> list[str]:
    """Returns every provider's key, even an unused one, so that all are redacted from runs."""
    return [key for name, key in settings.MODEL_SETTINGS.items() if name.endswith("_KEY")]


def _setting(name: str) -> str:
    return str(settings.MODEL_SETTINGS.get(name, ""))


def _number(name: str, default: float, text: str | None = None) -> Decimal:
    try:
        number = Decimal(text or _setting(name) or default)
        if 0 <= number < 10**9:
            return number
    except InvalidOperation:
        pass
    raise _not_configured(f"{name} must hold a number that is not negative.")


def _price() -> Price | None:
    parts = [part.strip() for part in _setting("MODEL_PRICE").split(",")]
    if parts == [""]:
        return None
    if not (2 <= len(parts) <= 4 and all(parts)):
        raise _not_configured(_PRICE_FORMAT)
    given = [_number("MODEL_PRICE", 0, part) for part in parts]
    price = Price(*given, *[given[0]] * (4 - len(given)))
    # This catches decimal commas, with which "0,15,0,60" would make fresh input free.
    if price.cache_read > price.input or price.cache_write > 2 * price.input:
        raise _not_configured(_PRICE_FORMAT)
    return price


def _is_address(text: str) -> bool:
    try:
        parts = urlsplit(text)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _not_configured(fault: str) -> Conflict:
    return Conflict("model_not_configured", f"No model is available: {fault}")
