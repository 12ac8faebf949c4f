"""Lift and difference in differences on any table, with a row for each observation."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from decimal import Decimal
from pathlib import Path
from typing import Any

from orders.experiments import estimates
from orders.experiments.did import ASSUMPTION, Observation, difference_in_differences
from orders.experiments.estimates import Sample
from orders.files import columns
from orders.files.amounts import read_amount
from orders.files.cells import BadCell, is_blank, quoted, read_id, read_text, read_yes_no, squash
from orders.files.columns import Column
from orders.files.table import Table, open_table
from orders.imports.storage import open_file
from tenants.base.refusals import Refusal, invalid

MAX_ARMS = 50
_TREATED = {
    **dict.fromkeys(("treated", "treatment", "treat", "test", "exposed"), True),
    **dict.fromkeys(("untreated", "control", "comparison", "holdout"), False),
}
_AFTER = {"after": True, "post": True, "before": False, "pre": False}
_FLOAT = re.compile(r"[-+]?\d{1,30}(?:\.\d*)?(?:e[-+]?\d\d?)?", re.IGNORECASE)


def lift_in_file(
    path: Path,
    *,
    arm: str,
    control: str,
    outcome: str,
    control_share: float | None = None,
    decimal_mark: str | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    if control_share is not None and not 0 < control_share < 1:
        raise invalid("The control's planned share lies between 0 and 1, such as 0.1.")
    table, (arms, outcomes) = _open(path, [arm, outcome], encoding)
    labels, values = arms.read(_label), _outcomes(table, outcomes, decimal_mark)
    names: dict[str, str] = {}
    groups: defaultdict[str, list[float]] = defaultdict(list)
    for label, value in zip(labels, values, strict=True):
        if label and value is not None:
            groups[names.setdefault(_arm_key(label), label)].append(value)
    control = names.get(_arm_key(_label(control)), control)
    _check_arms(arms.name, list(groups), control)

    is_share = all(value in (0, 1) for group in groups.values() for value in group)
    compare = estimates.difference_of_shares if is_share else estimates.difference_of_means
    samples = {name: Sample.of(groups[name]) for name in sorted(groups)}
    n = sum(sample.n for sample in samples.values())
    base = samples.pop(control)
    split = None
    if control_share:
        p_value = estimates.split_p_value(base.n, n, control_share)
        split = {"p_value": p_value, "passed": p_value >= estimates.SPLIT_ALARM}

    def against_control(name: str, sample: Sample) -> dict[str, Any]:
        found = {"arm": name, "n": sample.n, "mean": sample.mean, **asdict(compare(sample, base))}
        if not is_share:
            found["ci95_if_skewed"] = estimates.difference_of_spend(sample, base).ci95
        return found

    return {
        "outcome": outcomes.name,
        "method": "newcombe" if is_share else "welch",
        "control": {"arm": control, "n": base.n, "mean": base.mean},
        "arms": [against_control(name, sample) for name, sample in samples.items()],
        "split": split,
        **_accounting(table, len(values), n),
    }


def did_in_file(
    path: Path,
    *,
    treated: str,
    after: str,
    outcome: str,
    unit: str | None = None,
    decimal_mark: str | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    table, found = _open(path, [treated, after, outcome, *filter(None, [unit])], encoding)
    values = _outcomes(table, found[2], decimal_mark)
    rows = zip(
        found[0].read(lambda cell: _side(cell, _TREATED)),
        found[1].read(lambda cell: _side(cell, _AFTER)),
        values,
        found[3].read(_label) if unit else [None] * len(values),
        strict=True,
    )
    observations = [
        Observation(is_treated, is_after, value, name)
        for is_treated, is_after, value, name in rows
        if is_treated is not None and is_after is not None and value is not None and name != ""
    ]
    return {
        "outcome": found[2].name,
        "method": "clustered" if unit else "hc1",
        **asdict(difference_in_differences(observations, by_unit=bool(unit))),
        "assumption": ASSUMPTION,
        **_accounting(table, len(values), len(observations)),
    }


def _open(path: Path, names: Sequence[str], encoding: str | None) -> tuple[Table, list[Column]]:
    open_file(path).close()
    wanted = set(map(squash, names))
    table = open_table(path, lambda cells: len(wanted & set(map(squash, cells))), encoding=encoding)
    positions = [_position(table.header, name) for name in names]
    if len(set(positions)) < len(positions):
        raise invalid("One column is named for two purposes. Give each option its own column.")
    return table, columns.take_columns(table.header, table.rows(), positions)


def _position(header: list[str], name: str) -> int:
    found = [at for at, cell in enumerate(header) if cell == name] or [
        at for at, cell in enumerate(header) if squash(cell) == squash(name) != ""
    ]
    if not found:
        raise Refusal("missing_column", f"There is no column “{name}”. Use {_one_of(header)}.")
    if len(found) > 1:
        raise Refusal("ambiguous_column", f"Several columns are called “{name}”. Rename one.")
    return found[0]


def _label(cell: str) -> str:
    """Reads an arm's name. `1.0` becomes 1, and “none” stays a name and is not read as blank."""
    try:
        return read_id(cell) or read_text(cell)
    except BadCell:
        return cell


def _arm_key(label: str) -> str:
    """“Control.” is “control”, but “A+” is not “A”."""
    return label.casefold().rstrip(".")


def _side(cell: str, words: dict[str, bool]) -> bool | None:
    if squash(cell) in words:
        return words[squash(cell)]
    try:
        return read_yes_no(cell)
    except BadCell as bad:
        raise BadCell(bad.code, f"{bad.detail} Write 1 or 0.") from None


def _outcomes(table: Table, column: Column, mark: str | None) -> list[float | None]:
    mark = mark or columns.decimal_mark(table, column)
    currencies: set[str] = set()

    def number(cell: str) -> float | None:
        if is_blank(cell) or cell == ".":  # A point is how Stata and SAS write a missing value.
            return None
        if mark == "." and _FLOAT.fullmatch(cell):
            return float(cell)
        try:
            amount = read_amount(cell.removesuffix("%"), mark)
        except BadCell:
            amount = None
        if amount is None:
            return _yes_or_no(cell)
        if amount.currencies:
            if currencies and currencies.isdisjoint(amount.currencies):
                raise BadCell("mixed_currencies", f"{quoted(cell)} is in a second currency.")
            currencies.update(amount.currencies)
        return float(amount.value / Decimal(100 if cell.endswith("%") else 1))

    values = column.read(number)
    # An “x” among amounts is a mistake, and must not be read as a yes.
    if any(value not in (0, 1, None) for value in values):
        column.read(_refuse_words)
    return values


def _yes_or_no(cell: str) -> float | None:
    try:
        answer = read_yes_no(cell)
    except BadCell:
        raise _not_a_number(cell) from None
    return None if answer is None else float(answer)


def _refuse_words(cell: str) -> None:
    if squash(cell).isalpha() and "-" not in cell and not is_blank(cell):
        raise _not_a_number(cell)


def _not_a_number(cell: str) -> BadCell:
    return BadCell("invalid_number", f"{quoted(cell)} is not a number. Correct it or blank it.")


def _check_arms(column: str, arms: list[str], control: str) -> None:
    if not arms:
        raise Refusal("not_identified", "No row has both an arm and an outcome.")
    if len(arms) > MAX_ARMS:
        raise invalid(f"“{column}” has {len(arms):,} values. Name the column that holds the arms.")
    if control not in arms:
        raise Refusal(
            "unknown_control",
            f"No row with an outcome has “{control}” in “{column}”. Use {_one_of(arms)}.",
        )
    if len(arms) == 1:
        raise Refusal(
            "not_identified", "The effect cannot be identified: every row is in the control."
        )


def _one_of(names: list[str]) -> str:
    return f"one of: {', '.join(map(quoted, filter(None, names[:MAX_ARMS])))}"


def _accounting(table: Table, rows: int, used: int) -> dict[str, Any]:
    return {"rows": rows, "incomplete_rows": rows - used, "skipped": dict(table.skipped)}
