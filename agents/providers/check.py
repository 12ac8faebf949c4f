"""A tool call and the answer to its result, to show that the model works or why it does not.

It takes two turns, because a provider that wants its reasoning back refuses only the second.
"""

import time
from dataclasses import replace
from typing import Any

from agents.harness.stream import fold
from agents.harness.types import (
    Effect,
    Finish,
    Model,
    ModelError,
    Observation,
    Request,
    ToolSpec,
    Turn,
)
from agents.providers.config import configured_limits, read_config
from agents.providers.registry import configured_model
from tenants.base.refusals import Refusal

_PING = ToolSpec(
    "ping", "Shows that tools work.", {"type": "object", "properties": {}}, Effect.READ
)
_TASK = "Call the tool ping once. Then say in one word what it replied."


def check_model() -> dict[str, Any]:
    config, model, limits = read_config(), configured_model(), configured_limits()
    request = Request(
        "You are being tested.", _TASK, (_PING,), max_output_tokens=limits.output_tokens
    )
    started = time.monotonic()
    first = _turn(model, request, config.host)
    if first.calls:
        results = (Observation(call.id, call.name, {"reply": "pong"}) for call in first.calls)
        _turn(model, replace(request, history=(first, *results)), config.host)
    return {
        "ok": True,
        "provider": config.provider,
        "model": config.model,
        "host": config.host,
        "seconds": round(time.monotonic() - started, 2),
        "called_tool": any(call.name == _PING.name for call in first.calls),
        "price_known": model.price(1, 1) is not None,
    }


def _turn(model: Model, request: Request, host: str) -> Turn:
    try:
        turn = fold(model.stream(request))
    except ModelError as error:
        raise Refusal(error.code, error.detail) from None
    if turn.finish is Finish.REFUSED:
        raise Refusal("model_refused", "The model was reached, but refused a harmless request.")
    if turn.finish is Finish.TOO_LONG:
        raise Refusal(
            "incomplete_reply",
            f"The model used up its {request.max_output_tokens:,} tokens before it had answered. "
            "Raise MODEL_OUTPUT_TOKENS, or lower MODEL_EFFORT.",
        )
    if turn.finish is not Finish.COMPLETE:
        raise Refusal("incomplete_reply", f"The reply from {host} had no proper ending.")
    return turn
