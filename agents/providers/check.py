"""One small call to the configured model, to show that it works or why it does not."""

import time
from typing import Any

from agents.harness.stream import fold
from agents.harness.types import Effect, Finish, ModelError, Request, ToolSpec
from agents.providers.config import read_config
from agents.providers.registry import configured_model
from tenants.base.refusals import Refusal

_PING = ToolSpec(
    "ping", "Shows that tools work.", {"type": "object", "properties": {}}, Effect.READ
)
_REQUEST = Request("You are being tested.", "Call the tool ping.", (_PING,), max_output_tokens=256)


def check_model() -> dict[str, Any]:
    config, model = read_config(), configured_model()
    started = time.monotonic()
    try:
        turn = fold(model.stream(_REQUEST))
    except ModelError as error:
        raise Refusal(error.code, error.detail) from None
    if turn.finish in (Finish.CUT, Finish.DISORDERED):
        raise Refusal("incomplete_reply", f"The reply from {config.host} had no proper ending.")
    if turn.finish is Finish.REFUSED:
        raise Refusal("model_refused", "The model was reached, but refused a harmless request.")
    return {
        "ok": True,
        "provider": config.provider,
        "model": config.model,
        "host": config.host,
        "seconds": round(time.monotonic() - started, 2),
        "called_tool": any(call.name == _PING.name for call in turn.calls),
        "price_known": model.price(1, 1) is not None,
    }
