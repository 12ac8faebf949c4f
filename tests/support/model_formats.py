"""A turn as each provider streams it, with reasoning that is signed for its place in the chat."""

import hashlib
import json

from agents.harness.types import Finish

REASONING = "private reasoning"
SIGNED = "signed-reasoning-"


def signature(request, messages):
    """It covers the instructions, the tools and `messages`, which came before the turn."""
    context = [request.get(name) for name in ("system", "instructions", "tools")]
    text = json.dumps([context, messages], sort_keys=True)
    return SIGNED + hashlib.sha256(text.encode()).hexdigest()


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def _chat_answer(turn, **on_first_call):
    for part in halves(turn.text):
        yield chunk(**{"refusal" if turn.finish is Finish.REFUSED else "content": part})
    for index, made in enumerate(turn.calls):
        start = {"index": index, "id": made.id, "function": {"name": made.name}}
        yield chunk(tool_calls=[start if index else start | on_first_call])
        for part in halves(made.arguments):
            yield chunk(tool_calls=[{"index": index, "function": {"arguments": part}}])
    if turn.finish is not Finish.CUT:
        usual = "tool_calls" if turn.calls else "stop"
        yield chunk("length" if turn.finish is Finish.TOO_LONG else usual)
        yield {"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}
        yield "data: [DONE]"


def compatible_events(turn, signed=""):
    """It reasons aloud as DeepSeek does, and signs its first call as Gemini does."""
    for part in halves(REASONING):
        yield chunk(reasoning_content=part)
    yield from _chat_answer(turn, extra_content={"google": {"thought_signature": signed}})


def openrouter_events(turn, signed=""):
    yield ": OPENROUTER PROCESSING"
    block = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
    for part in halves(REASONING):
        yield chunk(reasoning=part, reasoning_details=[{**block, "text": part}])
    yield chunk(reasoning_details=[{**block, "signature": signed}])
    yield chunk(reasoning_details=[{"type": "reasoning.encrypted", "data": signed, "index": 0}])
    yield from _chat_answer(turn)


def responses_events(turn, signed=""):
    def item(index, begun, ended, kind, text):
        yield {"type": "response.output_item.added", "output_index": index, "item": begun}
        for part in halves(text):
            yield {"type": f"response.{kind}.delta", "output_index": index, "delta": part}
        yield {"type": "response.output_item.done", "output_index": index, "item": begun | ended}

    yield {"type": "response.created", "response": {"status": "in_progress"}}
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": signed[:9]}
    summary = [{"type": "summary_text", "text": REASONING}]
    ended = {"summary": summary, "encrypted_content": signed}
    yield from item(0, thought, ended, "reasoning_summary_text", REASONING)
    if turn.text:
        phase = "commentary" if turn.calls else "final_answer"
        message = {"type": "message", "id": "msg_1", "role": "assistant", "phase": phase}
        kind, name = ["refusal"] * 2 if turn.finish is Finish.REFUSED else ("output_text", "text")
        yield from item(1, message, {"content": [{"type": kind, name: turn.text}]}, kind, turn.text)
    for index, made in enumerate(turn.calls, 2):
        call = {"type": "function_call", "call_id": made.id, "name": made.name, "arguments": ""}
        ended = {"arguments": made.arguments}
        yield from item(index, call, ended, "function_call_arguments", made.arguments)
    if turn.finish is not Finish.CUT:
        status = "incomplete" if turn.finish is Finish.TOO_LONG else "completed"
        usage = {"input_tokens": 100, "output_tokens": 10}
        yield {"type": f"response.{status}", "response": {"status": status, "usage": usage}}


def messages_events(turn, signed=""):
    def block(index, start, *deltas):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for kind, name, text in deltas:
            for part in halves(text):
                delta = {"type": f"{kind}_delta", name: part}
                yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}

    yield {"type": "message_start", "message": {"usage": {"input_tokens": 100, "output_tokens": 1}}}
    yield {"type": "ping"}
    thought = ("thinking", "thinking", REASONING), ("signature", "signature", signed)
    yield from block(0, {"type": "thinking", "thinking": "", "signature": ""}, *thought)
    yield from block(1, {"type": "redacted_thinking", "data": signed})
    yield from block(2, {"type": "text", "text": ""}, ("text", "text", turn.text))
    for index, made in enumerate(turn.calls, 3):
        start = {"type": "tool_use", "id": made.id, "name": made.name, "input": {}}
        yield from block(index, start, ("input_json", "partial_json", made.arguments))
    if turn.finish is not Finish.CUT:
        usual = "tool_use" if turn.calls else "end_turn"
        reason = {Finish.REFUSED: "refusal", Finish.TOO_LONG: "max_tokens"}.get(turn.finish, usual)
        usage = {"output_tokens": 10}
        yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
        yield {"type": "message_stop"}
