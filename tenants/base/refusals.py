"""A refusal is a deliberate no: a stable code, and a sentence that says what to do."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # The child processes that read files import this, and must start quickly.
    from pydantic import ValidationError


class Refusal(Exception):
    status = 400

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.detail} ({self.code})"


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    status = 409


class Unprocessable(Refusal):
    status = 422


class Locked(Refusal):
    status = 423


def invalid(detail: str) -> Refusal:
    return Refusal("invalid_request", detail)


def invalid_fields(error: "ValidationError") -> Refusal:
    """Names each wrong field, without repeating what was sent."""
    faults = [
        f"{'.'.join(map(str, fault['loc'])) or 'body'}: {fault['msg']}"
        for fault in error.errors()[:5]
    ]
    return invalid("; ".join(faults) + ".")
