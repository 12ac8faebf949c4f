"""Reads what a row of a customer file says about marketing, from all of its consent columns."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

from orders.files.cells import squash
from orders.imports.reading.conventions import ImportPlan
from orders.imports.reading.fields import has_left
from orders.imports.reading.rows import Values
from orders.imports.reading.vocabulary import OPT_OUT_DATES, OPT_OUT_FLAGS
from orders.sales.consent_rules import ConsentKind, Statement, end_of_day
from tenants.accounts.models import Store

_ANSWERS = ("consent", "other_consent")
_DATES_A_YES = re.compile("optin|subscribed|given|consented")


class _Moment(NamedTuple):
    at: datetime
    end_of_day: datetime | None  # if the cell has no time


def statements_in(
    plan: ImportPlan,
    cells: list[str],
    values: Values,
    email: str,
    store: Store,
    imported_at: datetime,
) -> list[Statement]:
    def moment(name: str) -> _Moment | None:
        if (written := values.get(name)) is None:
            return None
        zone = written.tzinfo or (UTC if plan.unit(name) == "UTC" else store.zone)
        local = written.replace(tzinfo=zone)
        return _Moment(local.astimezone(UTC), end_of_day(local))

    stated = moment("consent_at")
    left = max(filter(None, map(moment, OPT_OUT_DATES)), key=lambda m: m.at, default=None)
    is_flagged = any(values.get(name) for name in OPT_OUT_FLAGS) or any(
        has_left(cells[plan.columns[name]]) for name in _ANSWERS if name in plan.columns
    )
    says_no = is_flagged or any(values.get(name) is False for name in _ANSWERS)
    says_yes = values.get("consent", "opted_in_at" in values and "consent" not in plan.columns)
    subscribed = (stated or moment("opted_in_at")) if says_yes else None

    source = plan.preset or "customer file"
    statements = []
    if says_yes:
        statements.append(
            Statement(
                "yes", ConsentKind.ANSWER.value, subscribed.at if subscribed else None, source
            )
        )
    if says_no or left:
        if not left and stated and values.get("consent") is False:
            # Under a header such as “Subscribed at”, the date is that of an earlier yes.
            header = squash(plan.header[plan.columns["consent_at"]])
            left_at = None if _DATES_A_YES.search(header) else stated
        else:
            left_at = left
        when = left_at or _Moment(imported_at, None)
        if says_no and subscribed and when.at < subscribed.at <= imported_at:
            when = subscribed  # The no still stood after they had subscribed again.
        kind = ConsentKind.UNSUBSCRIBE if is_flagged or left else ConsentKind.ANSWER
        by_address = bool(email) and "customer_id" not in values
        statements.append(
            Statement("no", kind.value, when.at, source, email, when.end_of_day, by_address)
        )
    return statements
