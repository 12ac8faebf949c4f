"""The base of the provider adapters. Each makes one try, with an explicit key and address."""

import json
import math
import time
from collections.abc import Generator, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from agents.harness.types import ModelError, Observation, Request, StreamEvent, Usage
from agents.providers import failures
from agents.providers.config import Config
from agents.providers.pricing import price_of
from agents.providers.transcript import Message, Transcript, opening_messages

# It yields a reply's events, and then returns the reply as the provider wants it sent back.
Translation = Generator[StreamEvent, None, list[Message]]


@dataclass
class HostedModel:
    """An instance serves one run at a time, since it holds that run's transcript."""

    config: Config
    transcript: Transcript | None = None

    http_client: ClassVar[type[Any]]

    @property
    def name(self) -> str:
        return f"{self.config.provider}:{self.config.model}"

    def open(self, request: Request, messages: Any, **client: Any) -> Any:
        """Makes the SDK's client from `client`, and returns its raw stream."""
        raise NotImplementedError

    def translate(self, events: Iterable[Any], request: Request) -> Translation:
        raise NotImplementedError

    def result_messages(self, results: list[Observation]) -> list[Message]:
        raise NotImplementedError

    def whole_reply(self, body: Any) -> Iterable[Any]:
        """The events of a reply that did not stream."""
        raise failures.malformed()

    def stream(self, request: Request) -> Iterator[StreamEvent]:
        seconds = self.config.timeout if request.seconds is None else max(request.seconds, 0.001)
        config = replace(self.config, timeout=min(self.config.timeout, seconds))
        deadline = time.monotonic() + seconds
        messages = self._messages(request)
        # A redirect could take the key to another host.
        http = self.http_client(follow_redirects=False)
        try:
            with (
                http,
                self.open(
                    request,
                    messages,
                    # Left out, the SDK would send whatever key it finds in the environment.
                    api_key=self.config.api_key or "none",
                    base_url=self.config.base_url,
                    timeout=config.timeout,
                    max_retries=0,
                    http_client=http,
                ) as stream,
            ):
                _read_until(deadline, stream.response, config.host)
                reply = yield from self.translate(self._events(stream), request)
        except ModelError:
            raise
        except Exception as error:
            raise failures.explain(error, config) from None
        self.transcript = Transcript(request, messages + reply)

    def _messages(self, request: Request) -> list[Message]:
        if not (self.transcript and (added := self.transcript.additions(request))):
            return list(opening_messages(request))
        return [*self.transcript.messages, *self.result_messages(added)]

    def _events(self, stream: Any) -> Iterable[Any]:
        """The SDKs read any 200 as a stream, so an error page would pass for an empty one."""
        if "event-stream" in stream.response.headers.get("content-type", ""):
            return (event.to_dict(warnings=False) for event in stream)
        body = json.loads(stream.response.read())
        if error := body.get("error"):
            raise failures.reported(error, self.config)
        return self.whole_reply(body)

    def price(self, input_tokens: int, output_tokens: int) -> int | None:
        return price_of(self.config, input_tokens, output_tokens)

    def usage(
        self, read: Any, written: Any, cache: Mapping[str, Any] | None, dollars: Any = None
    ) -> Iterator[Usage]:
        """Gives no usage if the counts make no sense, so that the loop estimates them instead."""
        if not (_count(read) and isinstance(written, int) and written >= 0):
            return
        cache = cache or {}
        cached = min(_count(cache.get("cached_tokens")), read)
        stored = min(_count(cache.get("cache_write_tokens")), read - cached)
        if isinstance(dollars, int | float) and 0 <= dollars < math.inf:
            cost: int | None = round(dollars * 1_000_000)
        else:
            cost = price_of(self.config, read, written, cached, stored)
        yield Usage(read, written, cost, cached_tokens=cached)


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


def _count(value: object) -> int:
    return max(value, 0) if isinstance(value, int) else 0
