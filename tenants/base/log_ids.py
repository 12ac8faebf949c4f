"""The ids that each log line of the current request or task carries."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType

_ids: ContextVar[Mapping[str, object]] = ContextVar("log_ids", default=MappingProxyType({}))


def current_ids() -> Mapping[str, object]:
    return _ids.get()


def note_ids(**ids: object) -> None:
    """Adds ids to every later log line of this request or task, including its failure."""
    _ids.set({**_ids.get(), **ids})


def forget_ids() -> None:
    _ids.set({})


@contextmanager
def fresh_ids(**ids: object) -> Iterator[None]:
    token = _ids.set(ids)
    try:
        yield
    finally:
        _ids.reset(token)
