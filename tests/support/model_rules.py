"""What each provider refuses with a 400. Each function yields the faults of a request."""

import json

from tests.support.model_formats import REASONING, signature


def _unanswered(calls, results):
    if sorted(calls) != sorted(results):
        yield "Each tool call needs exactly one result."


def _broken_arguments(texts):
    for text in texts:
        try:
            json.loads(text)
        except ValueError:
            yield "A tool call's arguments are not JSON."


def _chat_faults(request, is_whole):
    messages, calls = request["messages"], []
    for position, message in enumerate(messages):
        if message["role"] == "assistant" and not (message["content"] or "tool_calls" in message):
            yield "Assistant message must have either content or tool_calls."
        if message["role"] == "user" and messages[position - 1]["role"] == "tool":
            yield "Unexpected role 'user' after role 'tool'."
        if made := message.get("tool_calls"):
            calls += made
            if not is_whole(message, signature(request, messages[:position])):
                yield "Function call is missing a thought_signature, or has a wrong one."
    results = [message["tool_call_id"] for message in messages if message["role"] == "tool"]
    yield from _unanswered([call["id"] for call in calls], results)
    yield from _broken_arguments(call["function"]["arguments"] for call in calls)


def compatible_faults(request):
    def is_whole(message, signed):
        extra = message["tool_calls"][0].get("extra_content")
        is_signed = extra == {"google": {"thought_signature": signed}}
        return is_signed and message.get("reasoning_content") == REASONING

    return _chat_faults(request, is_whole)


def openrouter_faults(request):
    def is_whole(message, signed):
        match message.get("reasoning_details"):
            case [{"text": text, "signature": first}, {"data": second}]:
                return (text, first, second) == (REASONING, signed, signed)
        return False

    return _chat_faults(request, is_whole)


def responses_faults(request):
    items, has_reasoned = request["input"], False
    for position, item in enumerate(items):
        match item.get("type"):
            case "reasoning":
                has_reasoned = True
                following = [each.get("type") for each in items[position + 1 : position + 2]]
                if following not in (["message"], ["function_call"]):
                    yield "A reasoning item was provided without its required following item."
                if item.get("encrypted_content") != signature(request, items[:position]):
                    yield "The encrypted content could not be verified."
            case "function_call" | "message" if not has_reasoned:
                yield "An item was provided without its required reasoning item."
            case "function_call_output":
                has_reasoned = False
    calls = [item for item in items if item.get("type") == "function_call"]
    results = [item["call_id"] for item in items if item.get("type") == "function_call_output"]
    yield from _unanswered([call["call_id"] for call in calls], results)
    yield from _broken_arguments(call["arguments"] for call in calls)


def messages_faults(request):
    def blocks(position, kind):
        content = messages[position]["content"] if position < len(messages) else []
        return [block for block in content if isinstance(block, dict) and block["type"] == kind]

    messages = request["messages"]
    if request.get("output_config", {}).get("effort") in ("none", "minimal"):
        yield "output_config.effort: Input should be 'low', 'medium', 'high', 'xhigh' or 'max'"
    for position, message in enumerate(messages):
        if not all(block["text"].strip() for block in blocks(position, "text")):
            yield "Text content blocks must contain non-whitespace text."
        calls = blocks(position, "tool_use")
        if not message["content"]:
            yield "All messages must have non-empty content."
        if message["role"] != "assistant" or isinstance(message["content"], str):
            continue
        if not (calls or blocks(position, "text")):
            yield "The final block in an assistant message cannot be `thinking`."
        signed = signature(request, messages[:position])
        if message["content"][:2] != [
            {"type": "thinking", "thinking": REASONING, "signature": signed},
            {"type": "redacted_thinking", "data": signed},
        ]:
            yield "Thinking blocks cannot be left out or modified."
        if any(set(call) != {"type", "id", "name", "input"} for call in calls):
            yield "Extra inputs are not permitted."
        results = [block["tool_use_id"] for block in blocks(position + 1, "tool_result")]
        yield from _unanswered([call["id"] for call in calls], results)
