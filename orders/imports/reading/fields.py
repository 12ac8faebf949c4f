"""How one cell of each field is read."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any
from zoneinfo import ZoneInfo

from orders.files.amounts import Amount, currency_code, read_amount
from orders.files.cells import (
    NOTHING,
    BadCell,
    clean,
    is_blank,
    narrow,
    quoted,
    read_id,
    read_text,
    read_yes_no,
    squash,
)
from orders.files.dates import DateStyle, read_time
from orders.imports.reading import vocabulary
from orders.imports.reading.conventions import COUNT_FIELDS, DATE_FIELDS, ImportPlan

MAX_ID_LENGTH = 255
_CACHED_CELLS = 20_000
_NOBODY = frozenset({"guest", "anonymous", "unknown", "walk-in", "walk in", "walkin"})
_EMAIL = re.compile(r"(?:.*<|mailto:)?([^\s@<>,;]+@[^\s@<>,;]+\.[^\s@<>,;.]+)>?")
_PLAIN_EMAIL = re.compile(r"[a-z0-9._+-]{1,64}@[a-z0-9.-]{1,170}\.[a-z]{2,12}")
_EXTENSION = re.compile(r"(?<=\d{4}),? ?(?:x|ext\.?) ?\d{1,6}$", re.IGNORECASE)
_TAKEN_BACK = re.compile("cancell?ed|void(ed)?|refunded")
_HAS_LEFT = re.compile(
    "unsub(scribed?)?|opt(ed)?out|withdrawn|revoked|cleaned|donot(e?mail|contact)|dnc|junk|blocked"
    "|(user|manually)?suppressed|(block|black|deny)listed|(hard)?bounced?|bouncing|undeliverable"
    "|(markedas|reported)?spam(complaint|report(ed)?)?|complain(t|ed)|invalid(email)?"
)
# What a column of suppressions, bounces or complaints says of an address that has none.
_DELIVERABLE = re.compile(
    "(not?|un|never)(suppress(ed|ions?)|bounce[ds]?|blocked|complain(ed|ts?)|spam)"
    "|soft(bounced?)?|active|ok|valid|never|clean|clear|good|deliver(ed|able)"
)
_NEEDED_AMOUNTS = ("total", "unit_price", "line_total", "quantity")
_PIECES = re.compile(r"(?<=\d) ?(?:x|pcs?|pieces?|units?|ea|each|stk)\.?\s*$", re.IGNORECASE)


def parser_for(name: str, plan: ImportPlan) -> Callable[[str], Any]:
    """The parser returns None or "" for a blank, and raises BadCell."""
    if name in DATE_FIELDS:
        return plan.date_styles.get(name, DateStyle()).read
    if name in plan.decimal_marks:
        read = _count if name in COUNT_FIELDS else _amount
        parse = partial(read, plan.decimal_marks[name], name in _NEEDED_AMOUNTS)
        return lru_cache(_CACHED_CELLS)(parse)
    if name == "customer_id":
        return partial(_customer_id, nobody(plan), plan.patterns.get(name))
    parse = _PARSERS.get(name, read_text)
    if name in vocabulary.STATUS_FIELDS:
        return lambda cell: plan.statuses.get(vocabulary.status_key(cell)) or parse(cell)
    return parse


def nobody(plan: ImportPlan) -> frozenset[str]:
    """The customer ids, in small letters, that stand for a guest."""
    return _NOBODY.union(plan.guest_ids)


def _amount(mark: str, is_needed: bool, cell: str) -> Amount | None:
    return None if not is_needed and is_blank(cell) else read_amount(cell, mark)


def _count(mark: str, is_needed: bool, cell: str) -> Amount | None:
    return _amount(mark, is_needed, _PIECES.sub("", cell))


def _id(cell: str) -> str:
    text = read_id(cell)
    if len(text) > MAX_ID_LENGTH:
        raise BadCell("invalid_id", f"{quoted(text)} is longer than {MAX_ID_LENGTH} characters.")
    return text


def _store(cell: str) -> str:
    """NA may be North America, and a blank would send its rows to the default store."""
    return "NA" if narrow(cell) == "NA" else _id(cell)


def _customer_id(nobody: frozenset[str], pattern: str | None, cell: str) -> str:
    text = _id(cell)
    if pattern:
        text = match[1] if (match := re.search(pattern, text)) else ""
    # A filler such as `?` or `,` would make one customer of everybody who has it.
    return text if text.lower() not in nobody and any(map(str.isalnum, text)) else ""


def read_email(cell: str) -> str | BadCell:
    if _PLAIN_EMAIL.fullmatch(cell):
        return cell
    text = narrow(cell).lower()
    if text in NOTHING or text in _NOBODY:
        return ""
    if len(text) <= MAX_ID_LENGTH and (match := _EMAIL.fullmatch(text)):
        return match[1]
    return BadCell("invalid_email", f"{quoted(cell)} is not an e-mail address.")


def _phone(cell: str) -> str | BadCell:
    """Digits only, so that spellings of one number match. Too few of them identify nobody."""
    try:
        text = read_id(cell)
    except BadCell as bad:
        return bad
    digits = re.sub(r"[^0-9]", "", _EXTENSION.sub("", text).replace("(0)", ""))
    if not 6 <= len(digits) <= 20 or len(set(digits)) == 1:
        return ""
    if text.lstrip("(").startswith("+"):
        return f"+{digits}"
    return f"+{digits[2:]}" if digits.startswith("00") else digits


def _postcode(cell: str) -> str:
    return re.sub(r"^(\d+)\.0$", r"\1", read_text(cell))


@lru_cache(1000)
def _status(cell: str) -> str | None:
    if is_blank(cell) and not clean(cell).startswith("#"):  # A failed look-up does not mean paid.
        return None
    if status := vocabulary.statuses().get(squash(cell)):
        return status
    raise BadCell(
        "unknown_status",
        f"{quoted(cell)} is not a known status. Use paid, pending, refunded or cancelled.",
    )


@lru_cache(1000)
def _order_status(cell: str) -> str | None:
    """Beside a payment status, a shop's own stages such as `Packing` change nothing."""
    word = squash(cell)
    return vocabulary.statuses().get(word) or (
        "cancelled" if word.startswith("cancelled") else None
    )


@lru_cache(1000)
def _happened(cell: str) -> bool | None:
    """Under `Cancelled` or `Unsubscribed`: yes or no, the word itself, or the day that it was."""
    if _TAKEN_BACK.fullmatch(squash(cell)):
        return True
    try:
        return read_yes_no(cell)
    except BadCell:
        for order in ("dmy", "mdy"):
            with suppress(BadCell):
                return DateStyle(order, numbers=True).read(cell) is not None
        raise


@lru_cache(1000)
def _opted_out(cell: str) -> bool | None:
    """`subscribed` means yes in a column of consent, and no in this one."""
    if has_left(cell):
        return True
    return False if squash(cell) in ("subscribed", "optedin", "optin") else _happened(cell)


@lru_cache(1000)
def _consent(cell: str) -> bool | None:
    return False if has_left(cell) else read_yes_no(cell)


@lru_cache(1000)
def _is_flagged(cell: str) -> bool:
    """Mail tools write a yes, a count, a date or a reason here, so any other words are a reason."""
    if is_blank(cell) or _DELIVERABLE.fullmatch(squash(cell)) or re.fullmatch(r'[\[\]{}" ]*', cell):
        return False
    try:
        return bool(_opted_out(cell))
    except BadCell:
        return True


@lru_cache(1000)
def has_left(cell: str) -> bool:
    """Whether the cell names an unsubscribe, a complaint, a bounce or a suppression."""
    return bool(_HAS_LEFT.fullmatch(squash(cell)))


@lru_cache(1000)
def _taxable(cell: str) -> bool | None:
    """Some files hold the taxable amount under this header, which leaves the answer unknown."""
    try:
        return read_yes_no(cell)
    except BadCell:
        return None


@lru_cache(1000)
def _currency(cell: str) -> str | None:
    if is_blank(cell):
        return None
    if code := currency_code(cell):
        return code
    raise BadCell("unknown_currency", f"{quoted(cell)} is not a currency. Use a code such as USD.")


@lru_cache(1000)
def _time_zone(cell: str) -> ZoneInfo | None:
    if is_blank(cell):
        return None
    # Squashing drops the sign, which would turn GMT-5 into GMT+5.
    if not re.search(r"\d", cell) and (name := vocabulary.time_zones().get(squash(cell))):
        return ZoneInfo(name)
    raise BadCell("invalid_date", f"{quoted(cell)} is not a time zone. Use one like Europe/London.")


_PARSERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("order_id", "sku", "product_id"), _id),
    **dict.fromkeys(("consent", "other_consent"), _consent),
    **dict.fromkeys(("suppressed", "bounced", "complained"), _is_flagged),
    **dict.fromkeys(("on_sale", "paid"), lru_cache(1000)(read_yes_no)),
    **dict.fromkeys(("cancelled", "fully_refunded"), _happened),
    "opted_out": _opted_out,
    "list_status": has_left,
    "order_status": _order_status,
    "event": lambda cell: squash(cell) == "refund" or None,
    "store": _store,
    "email": read_email,
    "phone": _phone,
    "postcode": _postcode,
    "status": _status,
    "currency": _currency,
    "taxable": _taxable,
    "time": read_time,
    "time_zone": _time_zone,
}
