"""Turns an export, as downloaded, into a report and its rows. Nothing is saved here."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Any

from orders.ads import cells, vocabulary
from orders.ads.models import MICROS, AdReport, AdRow, Figures
from orders.files import limits
from orders.files.amounts import currency_code
from orders.files.cells import BadCell, clean, is_blank, quoted, read_text
from orders.files.columns import Column, take_columns
from orders.files.records import Record
from orders.files.table import Table, open_table
from tenants.base.money import DIGITS, format_money
from tenants.base.refusals import Refusal
from tenants.base.time_zones import zone_names

# A report is held in memory as a whole.
MAX_ROWS, MAX_CHARACTERS = 100_000, 100_000_000
_NUMBERS = ("spend", "conversions", "purchases", "value", "purchase_value")
_DAYS = ("day", "first_day", "last_day")
_NAMES = ("campaign", "group", "ad")


def read_export(
    path: Path,
    usual_currency: str,
    date_order: str | None = None,
    decimal_mark: str | None = None,
    encoding: str | None = None,
) -> tuple[AdReport, list[AdRow]]:
    table = open_table(path, vocabulary.known_headers, encoding=encoding)
    export = _Export(table, date_order, decimal_mark)
    rows = export.rows()
    report = AdReport(
        platform=export.platform,
        rows=len(rows),
        skipped=dict(export.skipped + export.table.skipped),
        **{field.name: _sum(rows, field.name) for field in Figures._meta.fields},
    )
    report.first_day, report.last_day = export.period() or (None, None)
    report.currency, report.timezone = export.currency(), export.timezone()
    # A row that claims nothing has no bearing on what the report's conversions mean.
    claiming = [row for row in rows if row.conversions_micros or row.purchases_micros] or rows
    report.attribution_windows = sorted({row.attribution_window for row in claiming} - {""})
    report.conversion_kinds = sorted({row.conversion_kind for row in claiming} - {""})
    if report.conversions_micros is None and report.purchases_micros is not None:
        report.conversions_micros = report.purchases_micros
        report.conversion_kinds = [vocabulary.PURCHASE]
    stated = {
        "period": report.first_day,
        "timezone": report.timezone,
        "currency": report.currency,
        "attribution_window": report.attribution_windows,
        "conversion": report.conversion_kinds,
    }
    report.sources = {part: "file" for part, value in stated.items() if value}
    report.currency = report.currency or usual_currency
    report.notes = [*_against_totals(report, export.stated_totals()), *export.about_blank_spend()]
    return report, rows


class _Export:
    def __init__(self, table: Table, date_order: str | None, decimal_mark: str | None) -> None:
        self.table, self._date_order = table, date_order
        self._at = vocabulary.find_fields(table.header)
        above = islice(table.layout.records(), table.header_position)
        self._titles = [_title(row) for _, row in above]
        self.platform = vocabulary.platform_of(table.header, self._titles) or ""
        if "spend" not in self._at:
            raise Refusal(
                "missing_column",
                "The file has no column “Cost” or “Amount spent”. Download a report that has one "
                "from Google Ads or Meta, in English or German.",
            )
        if not self.platform:
            raise Refusal(
                "unknown_platform",
                "This does not look like a report of Google Ads or Meta. Import it as downloaded.",
            )
        self.skipped: Counter[str] = Counter()
        self._keys = [
            at
            for field in (*_NAMES, "day")
            if (at := self._at.get(field)) is not None
            and any(at < len(row) and not is_blank(row[at]) for row in table.sample)
        ]
        taken = take_columns(table.header, self._data(), list(self._at.values()))
        self._columns = dict(zip(self._at, taken, strict=True))
        if not taken[0].cells:
            raise limits.unreadable("The report has no rows. Choose a period in which ads ran.")
        numeric = self._present(_NUMBERS)
        self._numbers = {
            field: cells.Numbers(table, column, list(numeric.values()), decimal_mark)
            for field, column in numeric.items()
        }
        self._days = cells.read_days(self._present(_DAYS), date_order)

    def rows(self) -> list[AdRow]:
        values: dict[str, list[Any]] = {
            f"{field}_micros": self._columns[field].read(numbers.micros)
            for field, numbers in self._numbers.items()
        }
        for field, column in self._present(("impressions", "clicks")).items():
            values[field] = column.read(cells.read_count)
        # Meta leaves a cell blank where there was nothing to count.
        values = {name: [value or 0 for value in column] for name, column in values.items()}
        if "day" in self._days:
            values["day"] = self._days["day"]
        elif len(self._days) == 2:  # By day, Meta's rows start and end on the same one.
            spans = zip(*self._days.values(), strict=True)
            values["day"] = [first if first == last else None for first, last in spans]
        rows = []
        for at, line in enumerate(self._columns["spend"].lines):
            row = AdRow(line=line, **{name: column[at] for name, column in values.items()})
            row.campaign = self._text("campaign", at)
            row.detail = " / ".join(filter(None, (self._text(name, at) for name in _NAMES[1:])))
            window = self._text("attribution", at)
            row.attribution_window = vocabulary.attribution_window(window) or window
            row.conversion_kind = vocabulary.conversion_kind(self._text("conversion_kind", at))
            if "purchases" not in self._at and row.conversion_kind == vocabulary.PURCHASE:
                row.purchases_micros = row.conversions_micros
                row.purchase_value_micros = row.purchase_value_micros or row.value_micros
            rows.append(row)
        return rows

    def period(self) -> tuple[date, date] | None:
        days = [day for column in self._days.values() for day in column if day]
        titled = cells.titled_period(self._titles, self._date_order)
        if "day" not in self._days and len(self._days) < 2:
            return titled
        days += titled or ()
        return (min(days), max(days)) if days else None

    def currency(self) -> str:
        named = {vocabulary.split_header(self._columns["spend"].name)[1]}
        if column := self._columns.get("currency"):
            named.update(column.read(_currency))
        named.update(codes[0] for codes in self._numbers["spend"].symbols if len(codes) == 1)
        found = sorted(filter(None, named))
        if len(found) > 1:
            raise Refusal(
                "mixed_currencies",
                f"The report has spend in {' and '.join(found)}. Download one for each account.",
            )
        return found[0] if found else ""

    def timezone(self) -> str:
        names = set(self._columns["timezone"].cells) if "timezone" in self._at else set()
        return names.pop() if len(names) == 1 and names <= set(zone_names()) else ""

    def stated_totals(self) -> list[int]:
        """What the total rows say was spent. A report by day may have one for each day as well."""
        totals: Counter[tuple[str, bool]] = Counter()
        for _, row in islice(self.table.layout.records(), self.table.header_position + 1, None):
            if len(row) >= len(self.table.header) and (label := self._total_label(row)):
                is_dated = "day" in self._at and any(map(str.isdigit, row[self._at["day"]]))
                with suppress(BadCell):
                    spend = self._numbers["spend"].micros(clean(row[self._at["spend"]]))
                    totals[label, is_dated] += spend or 0
        return [total for total in totals.values() if total]

    def about_blank_spend(self) -> Iterator[str]:
        spend = self._columns["spend"]
        if blank := [n for n, cell in zip(spend.lines, spend.cells, strict=True) if is_blank(cell)]:
            yield f"Rows that give no spend, and add none: {len(blank):,}, from line {blank[0]}."

    def _data(self) -> Iterator[Record]:
        characters, follows_a_total = 0, False
        for count, record in enumerate(self.table.rows()):
            characters += sum(map(len, record[1]))
            if count == MAX_ROWS or characters > MAX_CHARACTERS:
                raise limits.too_large(
                    f"The report has more than {MAX_ROWS:,} rows or {MAX_CHARACTERS:,} characters",
                    "Download it by campaign.",
                )
            if follows_a_total := bool(self._total_label(record[1], follows_a_total)):
                self.skipped["footer"] += 1
            else:
                yield record

    def _total_label(self, row: list[str], follows_a_total: bool = False) -> str:
        """Google labels its totals. Meta's is the row that names nothing."""
        for at, cell in enumerate(row):
            if ":" in cell and vocabulary.is_total_label(
                clean(cell), may_be_a_name=at in self._keys and not follows_a_total
            ):
                return clean(cell)
        return "Total" if self._keys and all(is_blank(row[at]) for at in self._keys) else ""

    def _present(self, fields: Iterable[str]) -> dict[str, Column]:
        return {field: self._columns[field] for field in fields if field in self._at}

    def _text(self, field: str, at: int) -> str:
        cell = self._columns[field].cells[at] if field in self._at else ""
        return "" if is_blank(cell) else read_text(cell).replace("\0", "")[:300]


def _title(row: list[str]) -> str:
    """Joins the title's cells again, since an unquoted “March 1, 2026” is split at its comma."""
    return ", ".join(filter(None, map(clean, row)))


def _currency(cell: str) -> str | None:
    if is_blank(cell) or (code := currency_code(cell)):
        return None if is_blank(cell) else code
    raise BadCell("unknown_currency", f"{quoted(cell)} is not a currency. Use a code such as USD.")


def _sum(rows: list[AdRow], field: str) -> int | None:
    values = [value for row in rows if (value := getattr(row, field)) is not None]
    if sum(map(abs, values)) > cells.MAX_MICROS:
        raise Refusal(
            "invalid_amount", "The report's figures are too large to be real. Check them."
        )
    return sum(values) if values else None


def _against_totals(report: AdReport, totals: list[int]) -> Iterator[str]:
    if not totals:
        return
    nearest = min(totals, key=lambda total: abs(total - report.spend_micros))
    if report.minor(nearest) == report.spend_minor:
        return
    ours, theirs = (
        format_money(report.minor(micros), report.currency)
        for micros in (report.spend_micros, nearest)
    )
    rounding = (report.rows + 1) * MICROS / 10 ** DIGITS[report.currency] / 2
    if abs(nearest - report.spend_micros) <= rounding:
        why = "The difference is rounding."
    elif nearest > report.spend_micros:
        why = "The download leaves some spend out, such as that of removed or filtered campaigns."
    else:
        why = "Some spend is in more than one row. Download it again without subtotals."
    yield f"The rows add up to {ours}, and the file's own total says {theirs}. {why}"
