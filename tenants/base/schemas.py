"""The base of every structure that arrives from outside, from a client or from a model."""

from datetime import date, datetime
from typing import Annotated

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
)

# PostgreSQL cannot store a NUL character.
_NO_NUL = r"^[^\x00]*$"

Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=_NO_NUL)
]
Sentence = Annotated[str, StringConstraints(strip_whitespace=True, max_length=500, pattern=_NO_NUL)]


def _iso_day(value: object) -> object:
    """Left alone, pydantic would read "0" as a Unix time."""
    return date.fromisoformat(value) if isinstance(value, str) else value


Day = Annotated[date, Field(ge=date(1900, 1, 1), le=date(2200, 1, 1)), BeforeValidator(_iso_day)]


def _iso_moment(value: object) -> object:
    """A day alone becomes its midnight. Left alone, pydantic would read "0" as a Unix time."""
    return datetime.fromisoformat(value) if isinstance(value, str) else value


def _plausible(moment: datetime) -> datetime:
    if not 1900 <= moment.year < 2200:
        raise ValueError("give a date between 1900 and 2200")
    return moment


# It may lack an offset, and is then in the time zone of its store or tenant.
Moment = Annotated[datetime, BeforeValidator(_iso_moment), AfterValidator(_plausible)]


class StrictSchema(BaseModel):
    """Unknown fields and wrongly typed values are refused, never coerced."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True)
