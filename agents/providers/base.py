"""The base of the provider adapters. Each makes one try, with an explicit key and address."""

import json
import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import genai_prices

from agents.harness.admission import parse_arguments
from agents.harness.types import ModelError, Request, StreamEvent, ToolCall, Usage
from agents.providers import failures
from agents.providers.config import Config


@dataclass(frozen=True)
class HostedModel:
    config: Config

    http_client: ClassVar[type[Any]]

    @property
    def name(self) -> str:
        return f"{self.config.provider}:{self.config.model}"

    def open(self, request: Request, **client: Any) -> Any:
        """Makes the SDK's client from `client`, and returns its raw stream."""
        raise NotImplementedError

    def translate(self, events: Iterable[Any], request: Request) -> Iterator[StreamEvent]:
        raise NotImplementedError

    def whole_reply(self, body: Any) -> Iterable[Any]:
        """The events of a reply that did not stream."""
        raise failures.malformed()

    def stream(self, request: Request) -> Iterator[StreamEvent]:
        seconds = self.config.timeout if request.seconds is None else max(request.seconds, 0.001)
        config = replace(self.config, timeout=min(self.config.timeout, seconds))
        deadline = time.monotonic() + seconds
        # A redirect could take the key to another host.
        http = self.http_client(follow_redirects=False)
        try:
            with (
                http,
                self.open(
                    request,
                    # Left out, the SDK would send whatever key it finds in the environment.
                    api_key=self.config.api_key or "none",
                    base_url=self.config.base_url,
                    timeout=config.timeout,
                    max_retries=0,
                    http_client=http,
                ) as stream,
            ):
                _read_until(deadline, stream.response, config.host)
                yield from self.translate(self._events(stream), request)
        except ModelError:
            raise
        except Exception as error:
            raise failures.explain(error, config) from None

    def _events(self, stream: Any) -> Iterable[Any]:
        """The SDKs read any 200 as a stream, so an error page would pass for an empty one."""
        if "event-stream" in stream.response.headers.get("content-type", ""):
            return (event.to_dict(warnings=False) for event in stream)
        body = json.loads(stream.response.read())
        if error := body.get("error"):
            raise failures.reported(error, self.config)
        return self.whole_reply(body)

    def price(self, input_tokens: int, output_tokens: int) -> int | None:
        if self.config.price:
            read, written = self.config.price
            return math.ceil(read * input_tokens + written * output_tokens)
        if self.config.provider == "compatible":
            return None  # The model's name does not tell us what this server charges.
        usage = genai_prices.Usage(input_tokens=input_tokens, output_tokens=output_tokens)
        try:
            found = genai_prices.calc_price(
                usage, self.config.model, provider_id=self.config.provider
            )
        except LookupError:
            return None
        return math.ceil(found.total_price * 1_000_000)


def _read_until(deadline: float, response: Any, host: str) -> None:
    """Enforces the deadline on raw bytes, since pings reset the timeout and SDKs hide them."""
    read = response.iter_bytes

    def in_time() -> Iterator[bytes]:
        for chunk in read():
            if time.monotonic() > deadline:
                raise ModelError("timeout", f"{host} did not finish in time.", transient=True)
            yield chunk

    response.iter_bytes = in_time


def text_of(value: object) -> str:
    """The SDKs do not check the types of what a server sends."""
    if value is None or isinstance(value, str):
        return value or ""
    raise failures.malformed()


def usage_of(read: object, written: object, dollars: object = None) -> Iterator[Usage]:
    """Gives no usage if the counts make no sense, so that the loop estimates them instead."""
    if isinstance(read, int) and isinstance(written, int) and read > 0 and written >= 0:
        is_billed = isinstance(dollars, int | float) and 0 <= dollars < math.inf
        yield Usage(read, written, round(dollars * 1_000_000) if is_billed else None)  # type: ignore[operator]


def sendable_arguments(call: ToolCall) -> dict[str, Any]:
    """Servers refuse a history with broken JSON in it. The call's result says what was wrong."""
    return parse_arguments(call.arguments) or {}
