"""One line for each event, with ids and without personal data.

An exception's message can quote a cell or a row, and a path can hold a token. So a line has the
exception's type and stack, and the route's pattern.
"""

import json
import logging
import re
import sys
import traceback
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured

from agents.harness.redaction import without_contacts, without_secrets
from tenants.base.errors import causes
from tenants.base.log_ids import current_ids
from tenants.base.scope import scope_or_none
from tenants.database.outages import outage_behind

_GROUP = re.compile(r"\(\?P(<\w+>)[^)]*\)")
_LEVELS = ("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL")
# These exceptions' messages are about the installation, never about a person.
_QUOTABLE = (ConnectionError, TimeoutError, ImportError, NameError, ImproperlyConfigured)
_QUOTABLE_PACKAGES = ("kombu", "redis")


def logging_settings(env: environ.Env) -> dict[str, Any]:
    level = env.str("LOG_LEVEL", default="WARNING").upper()
    style = env.str("LOG_FORMAT", default="text" if sys.stderr.isatty() else "json").lower()
    if level not in _LEVELS:
        raise ImproperlyConfigured(f"LOG_LEVEL must be one of {', '.join(_LEVELS)}.")
    if style not in ("json", "text"):
        raise ImproperlyConfigured("LOG_FORMAT must be json or text.")
    quote_errors = env.bool("DEBUG", default=False)
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"line": {"()": Line, "as_json": style == "json", "quote": quote_errors}},
        "handlers": {
            "stderr": {"class": "logging.StreamHandler", "formatter": "line", "level": level}
        },
        # Below WARNING, libraries log addresses and whole request bodies.
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            **{app: {"level": level} for app in ("portal", "tenants", "orders", "agents")},
            "django": {"handlers": [], "level": "WARNING"},
            "django.request": {"level": "ERROR"},
            "uvicorn": {"handlers": [], "propagate": True},
            "uvicorn.access": {"handlers": [], "propagate": False},
        },
    }


def route_of(request: Any) -> str:
    match = getattr(request, "resolver_match", None)
    return "/" + _GROUP.sub(r"\1", match.route).strip("^$") if match else "(no route)"


class Line(logging.Formatter):
    def __init__(self, as_json: bool = True, quote: bool = False) -> None:
        super().__init__()
        self.as_json, self.quote = as_json, quote

    def format(self, record: logging.LogRecord) -> str:
        ids: dict[str, Any] = {
            "pid": record.process,
            **current_ids(),
            **getattr(record, "fields", {}),
        }
        if (scope := scope_or_none()) and scope.tenant_id:
            ids["tenant_id"] = scope.tenant_id
        error = _error_of(record)
        if error:
            ids["error"] = self._describe(error)
        stack = self._stack(error) if error and not outage_behind(error) else ""
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        head = {"time": time, "level": record.levelname, "logger": record.name}
        fields = {name: value for name, value in ids.items() if value is not None}
        message = _clean(self._message(record))
        if self.as_json:
            line = {**head, "message": message, **fields} | ({"stack": stack} if stack else {})
            return json.dumps(line, default=str)
        pairs = (f"{name}={value}" for name, value in fields.items())
        return f"{' '.join([*head.values(), message, *pairs])}\n{stack}".rstrip()

    def _message(self, record: logging.LogRecord) -> str:
        error = _error_of(record)
        hidden: dict[str, str] = {}
        if path := getattr(getattr(record, "request", None), "path", None):
            # Django escapes the path before it logs it.
            escaped = path.encode("unicode_escape").decode()
            hidden = dict.fromkeys((path, escaped), route_of(getattr(record, "request", None)))

        def safe(value: object) -> object:
            if isinstance(value, BaseException):
                return self._describe(value)
            return hidden.get(value, value) if isinstance(value, str) else value

        if isinstance(record.args, Mapping):
            # Celery puts a failed task's exception here, already turned into text.
            named = {name: safe(value) for name, value in record.args.items()}
            return str(record.msg) % (named | {"exc": type(error).__name__} if error else named)
        text = str(safe(record.msg))
        return text % tuple(map(safe, record.args)) if record.args else text

    def _describe(self, error: BaseException) -> str:
        kind = type(error)
        words = outage_behind(error)
        is_quotable = isinstance(error, _QUOTABLE) or kind.__module__.startswith(_QUOTABLE_PACKAGES)
        if not words and (self.quote or is_quotable):
            words = str(error)
        return _clean(f"{kind.__name__}: {words}") if words else kind.__name__

    def _stack(self, error: BaseException | None) -> str:
        return "\n".join(
            "".join(traceback.format_tb(link.__traceback__)) + self._describe(link)
            for link in reversed(causes(error))
        )


def _error_of(record: logging.LogRecord) -> BaseException | None:
    error = record.exc_info[1] if record.exc_info else None
    wrapped = getattr(error, "exc", None)  # Celery wraps the exception.
    return wrapped if isinstance(wrapped, BaseException) else error


def _clean(text: str) -> str:
    return without_contacts(without_secrets(text))
