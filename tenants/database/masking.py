"""Masks text as it is read from the database, for as long as a viewer's request lasts.

Every text and JSON column of a tenant's tables is hidden unless `COLUMN_MASKS` gives it a milder
mask, so neither a new column nor a new page can show a viewer anything by oversight. A filter on
a value that the mask would change matches nothing, so a search cannot confirm a guess either.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import models
from django.db.models.expressions import Col
from django.db.models.sql import Query
from django.db.models.sql.compiler import SQLCompiler
from django.db.models.sql.where import WhereNode

HIDDEN = "[hidden]"

Mask = Callable[[Any], Any]

# By "app.Model.column". `portal/privacy/viewers.py` has the entries.
COLUMN_MASKS: dict[str, Mask] = {}

_TEXT_FIELDS = (models.CharField, models.TextField, models.JSONField)
_is_masked: ContextVar[bool] = ContextVar("is_masked", default=False)


@contextmanager
def masked(when: bool) -> Iterator[None]:
    token = _is_masked.set(when)
    try:
        yield
    finally:
        _is_masked.reset(token)


def is_masked() -> bool:
    return _is_masked.get()


@contextmanager
def unmasked() -> Iterator[None]:
    """Lets a figure be worked out from hidden text. None of the text may leave the block."""
    with masked(False):
        yield


class StoredValues(list[Any]):
    """Values that were read from the column itself, so a filter on them confirms no guess."""


def as_shown(model: type[models.Model], column: str, text: str) -> str:
    """Masks text that was read earlier or under `unmasked`, as if it were being read now."""
    mask = mask_of(model._meta.get_field(column)) if is_masked() else None
    return str(mask(text)) if mask else text


def hide(value: Any) -> Any:
    """Hides every text in the value. Blanks, numbers and the shape of JSON stay."""
    if isinstance(value, dict):
        return {key: hide(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [hide(inner) for inner in value]
    return HIDDEN if value and isinstance(value, str) else value


def mask_of(field: Any) -> Mask | None:
    """None for a column that holds no text, only one of its choices, or nothing of a tenant's."""
    if isinstance(field, _TEXT_FIELDS) and not field.choices and hasattr(field.model, "tenant_id"):
        return COLUMN_MASKS.get(f"{field.model._meta.label}.{field.name}", hide)
    return None


class MaskingCompiler(SQLCompiler):
    def get_converters(self, expressions: Any) -> Any:
        converters: Any = super().get_converters(expressions)
        for position, expression in enumerate(expressions):
            for mask in _masks_in(expression):
                earlier, _ = converters.setdefault(position, ([], expression))
                earlier.append(lambda value, *_, mask=mask: mask(value))
        return converters

    def compile(self, node: Any) -> Any:
        if isinstance(node, models.Lookup):
            for mask in _masks_in(node.lhs):
                if any(mask(value) != value for value in _values_in(node.rhs)):
                    raise EmptyResultSet
        return super().compile(node)


class MaskingOperations:
    """Has a backend compile its SELECT statements with the masks, while they are on."""

    def compiler(self, compiler_name: str) -> Any:
        if compiler_name == "SQLCompiler" and is_masked():
            return MaskingCompiler
        return super().compiler(compiler_name)  # type: ignore[misc]


def _masks_in(expression: Any) -> Iterator[Mask]:
    """The masks of the columns that the expression takes its value from. A condition gives none."""
    parts: Iterable[Any] = ()
    if isinstance(expression, Col):
        yield from filter(None, [mask_of(expression.target)])
    elif isinstance(expression, Query):
        parts = (*expression.select, *expression.annotation_select.values())
    elif expression and not isinstance(expression, WhereNode | models.Lookup):
        parts = expression.get_source_expressions()
    for part in parts:
        yield from _masks_in(part)


def _values_in(operand: Any) -> Iterable[Any]:
    """The literal values on a filter's right-hand side. Another column is not a guess."""
    if isinstance(operand, StoredValues):
        return ()
    if isinstance(operand, models.Value):
        return [operand.value]
    if isinstance(operand, list | tuple | set | frozenset):
        return operand
    return () if hasattr(operand, "as_sql") else [operand]
