"""Refuses a file in which a column that is not read could change money or consent.

Each such column is judged by its header and by its distinct values, over the whole file. A value
raises no doubt where the columns that are read already say as much about its row.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

from orders.files.cells import BadCell, clean, is_blank, quoted, squash
from orders.files.records import Malformed, Record
from orders.imports.reading import vocabulary
from orders.imports.reading.doubts import (
    UNDERSTOOD,
    Judge,
    Judges,
    amount_in,
    known_status,
    of_ledger,
    of_payment,
    when_set,
)
from orders.imports.reading.fields import has_left, is_flagged
from orders.imports.reading.line_columns import ask_about_included_tax, ask_about_rate
from orders.imports.reading.mapping import CATEGORY_FIELDS, ColumnMap
from orders.imports.reading.questions import Choice, Question
from orders.imports.reading.rows import RowReader
from orders.imports.reading.signs import is_only, mentions
from orders.imports.reading.vocabulary import (
    OPT_OUT_DATES,
    OPT_OUT_FLAGS,
    label,
    status_key,
)
from orders.sales.rules import PAID_STATUSES
from tenants.base.money import DIGITS

# A column with more values than this holds names or notes, unless its header says otherwise.
_FEW_VALUES = 60
_ROWS_FOR_A_SHAPE = 20
_OF_LEDGERS = ("event", "invoices", "unlike_sales")
_STAGES = ("order_status", "fulfillment_status")
_MARK = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}.*|[1xX✓✔]")
_SMALL_AMOUNT = re.compile(r"\D{0,3}(?:\d{1,4}|\d[\d., ]{0,8}[.,](?:\d\d?|000))\D{0,4}")
_CODE = re.compile(r"\d\d?|[A-Z]{1,3}\d?")
_NOT_PERSONAL = re.compile(r"[^@\d]{1,30}")


@dataclass
class _Column:
    name: str
    judge: Judge
    is_telling: bool  # by its header alone
    is_varied: bool = False  # Then `values` has only the latest.
    values: dict[str, str | None] = field(default_factory=dict)  # each with its doubt
    examples: dict[str, str] = field(default_factory=dict)  # by doubt
    counts: Counter[str] = field(default_factory=Counter)


class UnreadColumns:
    def __init__(
        self, kind: str, mapped: ColumnMap, told: Mapping[str, str], reader: RowReader
    ) -> None:
        self.kind, self.mapped, self.told, self.reader = kind, mapped, told, reader
        self.read = mapped.columns
        judges = Judges(mapped, reader)
        self.has_status = judges.has_status
        is_known = mapped.preset.name or mentions(mapped.named.get("placed_at", "date"), "date")
        self.is_foreign = not (is_known or self.has_status)
        ignored = set(map(squash, mapped.preset.ignore))
        judge_of = {"orders": judges.of_orders, "customers": judges.of_customers}.get(kind)
        # “State” is taken for a region, but some tools keep a status under it.
        doubtful = {"region"} if squash(mapped.named.get("region", "")) == "state" else set()
        # A tag may say “unsubscribed”, and a category “refund”.
        doubtful |= {"shop_tags", *CATEGORY_FIELDS} - mapped.preset.columns.keys()
        read = {at for name, at in self.read.items() if name in told or name not in doubtful}
        self.columns = {
            at: _Column(name, *judge_of(name))
            for at, name in enumerate(mapped.header)
            if judge_of and at not in read and squash(name) not in ignored
            if not mentions(name, "harmless")
        }
        if "event" in self.read and "event" not in told and not mapped.preset.name:
            # This column was taken for its refunds, but it may show that the file is a ledger.
            self.columns[self.read["event"]] = _Column(mapped.named["event"], of_ledger, False)
        # Only under the field's own name is a line's tax known to be part of its price.
        tax = "" if "line_tax" in told else mapped.named.get("line_tax", "")
        if squash(tax) not in ("", "linetax") and judges.charge_in(tax):
            self.columns[self.read["line_tax"]] = _Column(tax, *judges.of_orders(tax))
        self._watched = dict(self.columns)
        # Outside English our words are few, so a column with an unknown header is judged by shape.
        is_english = mapped.preset.name or any(mentions(name, "english") for name in mapped.header)
        self._strange: dict[int, set[str]] = {
            at: set()
            for at, column in self.columns.items()
            if not (is_english or column.is_telling or mentions(column.name, *UNDERSTOOD))
        }
        # A row for each of a charge's first values. A discount with many is an amount, and no rate.
        self._charges: dict[str, dict[str, list[str]]] = {
            name: {}
            for name in ("discount", "line_discount", "tax")
            if name in self.read and name not in told and not mapped.preset.name
        }

    def add(self, records: Sequence[Record]) -> None:
        rows = [cells for _, cells in records if not isinstance(cells, Malformed)]
        for name, examples in self._charges.items():
            if len(examples) <= _FEW_VALUES:
                examples.update(zip(map(itemgetter(self.read[name]), rows), rows, strict=True))
        for at, seen in self._strange.items():
            seen.update(map(itemgetter(at), rows if len(seen) <= _FEW_VALUES else ()))
        for at, column in list(self._watched.items()):
            cells = set(map(itemgetter(at), rows))
            if len(new := cells - column.values.keys()) + len(column.values) > _FEW_VALUES:
                if not column.is_telling:
                    del self._watched[at], self.columns[at]
                    continue
                column.values, new, column.is_varied = {}, cells, True
            if self.is_foreign and not column.is_telling:
                column.counts.update(map(itemgetter(at), rows))
            blank = "payment_made" if column.judge is of_payment else None
            column.values |= {cell: blank if is_blank(cell) else column.judge(cell) for cell in new}
            for row in rows if any(map(column.values.get, cells)) else ():
                doubt = column.values[row[at]]
                if doubt and doubt not in column.examples and not self._is_covered(doubt, row):
                    column.examples[doubt] = clean(row[at])
            if column.examples and column.is_telling and column.judge is not of_payment:
                del self._watched[at]

    def ask(self, surveyed: RowReader) -> None:
        """Columns that raise one doubt are asked about together, since one no answers for all."""
        suspects = defaultdict(list)
        for column in self.columns.values():
            if _is_shaped_like_a_status(column.counts):
                column.examples["foreign"] = clean(column.counts.most_common()[-1][0])
            for doubt in filter(lambda doubt: _stands(doubt, column), column.examples):
                suspects[doubt].append(column)
        for at, seen in self._strange.items():
            for doubt in self._doubts_by_shape(seen):
                suspects[doubt].append(_Column(self.mapped.header[at], known_status, True))
        for doubt, about in vocabulary.load("signs.toml")["doubts"].items():
            if suspects[doubt] and (choices := list(self._choices(about, suspects[doubt]))):
                names = " or ".join(_shown(column, doubt) for column in suspects[doubt])
                sentence = f"Does {names} {about['asks']}? {about.get('cannot', '')}".strip()
                raise Question("unread_column", sentence, *choices)
        for name, examples in self._charges.items():
            if name == "tax":
                ask_about_included_tax(surveyed, list(enumerate(examples.values())))
            elif len(examples) <= _FEW_VALUES:
                ask_about_rate(surveyed, name, list(enumerate(examples.values())))

    def _doubts_by_shape(self, seen: set[str]) -> Iterator[str]:
        cells = {clean(cell) for cell in seen if not is_blank(cell)}
        filled = set(filter(is_flagged, cells))
        is_sparse = 0 < len(filled) < len(seen)
        has_a_no = any(is_only("not", cell) or when_set("no", False)(cell) for cell in cells)
        is_mark = is_sparse and all(map(_MARK.fullmatch, filled))
        is_amount = is_sparse and not is_mark and all(map(_SMALL_AMOUNT.fullmatch, filled))
        is_mark |= has_a_no and len(cells) == 2 and not is_amount
        if self.kind == "customers":
            yield from ["odd_choice"] * is_mark
            return
        yield from ["odd_amount"] * (is_amount and "refunded" not in self.read)
        if len({is_only("sale", cell) for cell in cells}) > 1 and "event" not in self.read:
            yield "unlike_sales"
        if not self.has_status:
            is_denied = cells == seen and any(mentions(cell, "not") for cell in cells)
            is_status = 1 < len(cells) < 8 and (is_denied or all(map(_CODE.fullmatch, cells)))
            yield from ["odd_mark"] if is_mark else ["foreign"] * is_status

    def _choices(self, about: dict[str, Any], columns: list[_Column]) -> Iterator[Choice]:
        """None once the user has said that there is no such column, or which of two counts."""
        fields = [name for names in about["choices"] for name in names]
        if "" in map(self.told.get, (*fields, *about.get("also", ()))):
            return
        free = [
            next((name for name in names if name not in self.read), "")
            for names in about["choices"]
        ]
        offered = list(filter(None, free)) or [fields[0]]
        if not any(free) and not self.told.keys().isdisjoint(fields):
            return
        current = self.mapped.named.get(offered[0], "")
        for column in () if "cannot" in about else columns:
            which = quoted(column.name) if len(columns) > 1 else "it"
            means = about.get("means", {}).items()
            said = {clean(v): to for sign, to in means for v in column.values if is_only(sign, v)}
            for name in offered:
                options = {"map": {name: column.name}} | ({"statuses": said} if said else {})
                yield Choice(f"Yes, read {which} as “{label(name)}”", **options)
        if current and current != columns[0].name:
            yield Choice(f"No, only “{current}” counts", map={offered[0]: current})
        else:
            yield Choice(
                f"No, leave {'them' if len(columns) > 1 else 'it'} unread", map={offered[0]: ""}
            )

    def _is_covered(self, doubt: str, row: list[str]) -> bool:
        """Whether the row is opted out, or is no paid sale, by the columns that are read."""
        cells = {name: row[at] for name, at in self.read.items()} | self.reader.plan.fixed

        def value(name: str) -> Any:
            return self.reader.parsers[name](cells[name]) if cells.get(name) else None

        def is_set(*names: str) -> bool:
            return any(is_flagged(cells.get(name, "")) for name in names)

        with suppress(BadCell):
            if self.kind == "customers":
                answers = [name for name in ("consent", "other_consent") if name in self.read]
                return (
                    self.reader.plan.fixed.get("consent") == "no"
                    or is_set(*OPT_OUT_DATES)
                    or any(map(value, OPT_OUT_FLAGS))
                    or any(has_left(cells[name]) for name in answers)
                    or (doubt == "consent" and False in map(value, answers))
                )
            if doubt == "opted_out":
                return not value("consent")
            amounts = (cells.get(name, "") for name in ("quantity", "unit_price", "line_total"))
            is_credit = any(cell.lstrip().startswith(("-", "(")) for cell in amounts)
            if doubt == "payment_made" and not clean(cells.get("total", cells["placed_at"])):
                return True  # The order's own fields are on another of its rows.
            if doubt in _OF_LEDGERS and self.read.get("event") is not None:
                return status_key(cells["event"]) in self.reader.plan.statuses
            if is_set("refunded") or value("event") or (is_credit and doubt != "event"):
                return True
            return doubt != "refunded" and (
                is_set("cancelled_at")
                or any(map(value, ("cancelled", "fully_refunded", "disputed")))
                or value("paid") is False
                or value("status") not in (None, *PAID_STATUSES)
                or any(value(name) in ("cancelled", "refunded") for name in _STAGES)
            )
        # The row goes to quarantine, but it will be replayed with the same columns.
        return False


def _is_shaped_like_a_status(counts: Counter[str]) -> bool:
    """A few words, of which one is on most rows. Many a category looks the same."""
    are_words = 1 < len(counts) < 8 and not any(re.search(r"[\d@]", cell) for cell in counts)
    return are_words and _ROWS_FOR_A_SHAPE <= counts.total() <= max(counts.values()) * 1.5


def _stands(doubt: str, column: _Column) -> bool:
    """Beside “Cash”, a transfer is a way to pay. Among sizes, ALL is not Albania's currency."""
    values = [cell.strip() for cell in column.values if not is_blank(cell)]
    if doubt == "currency":
        return all(cell.upper() in DIGITS for cell in values)
    if doubt == "invoices":
        return any(is_only("invoice_payment", cell) for cell in values)
    if doubt == "unlike_sales":
        return any(is_only("sale", cell) or is_only("invoice", cell) for cell in values)
    if doubt == "odd_reason":
        return len(values) < len(column.values)
    if doubt == "unlike_paid":
        is_full = len(values) == len(column.values)
        return is_full and any(
            known_status(cell) == "paid" or is_only("done", cell) for cell in values
        )
    if doubt == "balance_due" and is_only("balance", column.name):
        return not all(map(amount_in, column.values))
    if doubt == "payment_made":  # A column that nobody fills in says nothing.
        return column.is_varied or any(of_payment(cell) is None for cell in values)
    if doubt == "event" and mentions(column.name, "order"):  # A “Deposit box” is a way to deliver.
        return any(
            is_only("maybe_not_a_sale", cell) or mentions(cell, "not_a_sale", "refunded", "sale")
            for cell in values
        )
    if doubt == "event" and any(is_only("means_of_payment", cell) for cell in values):
        return any(mentions(cell, "not_a_sale", "refunded") for cell in values)
    return True


def _shown(column: _Column, doubt: str) -> str:
    example = column.examples.get(doubt, "")
    is_shown = not column.is_telling or mentions(column.name, "status")
    if is_shown and _NOT_PERSONAL.fullmatch(example):
        return f"{quoted(column.name)} (with {quoted(example)})"
    return quoted(column.name)
