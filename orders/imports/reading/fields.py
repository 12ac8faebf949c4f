"""How one cell of each field is read."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import tzinfo
from decimal import Decimal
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
from orders.files.zones import read_zone
from orders.imports.reading import vocabulary
from orders.imports.reading.conventions import COUNT_FIELDS, DATE_FIELDS, ImportPlan
from orders.imports.reading.mapping import values_in
from orders.imports.reading.signs import is_only, mentions, says, yes_stops_mail
from orders.sales.rules import PAID_STATUSES, Status

MAX_ID_LENGTH = 255
_LONGEST_TRACKING = 2000
_CACHED_CELLS = 20_000
_NOBODY = frozenset({"guest", "anonymous", "unknown", "walk-in", "walk in", "walkin"})
_EMAIL = re.compile(r"(?:.*<|mailto:)?([^\s@<>,;]+@[^\s@<>,;]+\.[^\s@<>,;.]+)>?")
_PLAIN_EMAIL = re.compile(r"[a-z0-9._+-]{1,64}@[a-z0-9.-]{1,170}\.[a-z]{2,12}")
_EXTENSION = re.compile(r"(?<=\d{4}),? ?(?:x|ext\.?) ?\d{1,6}$", re.IGNORECASE)
_ZERO_OR_EMPTY = re.compile(r'[\[\]{}" ]*|\D{0,4}0[-0.,:/ ]*\D{0,4}')
_FLAG_SIGNS = {"cancelled": "cancelled", "fully_refunded": "refunded"}
_FLAG_SIGNS |= dict.fromkeys(("opted_out", "suppressed", "bounced", "complained"), "opt_out")
# What a field that does not hold a status makes of each meaning that a person can give a word.
_MEANT: dict[str, dict[str, Any]] = {
    "paid": {status: status in PAID_STATUSES for status in Status.values},
    "list_status": {"unsubscribed": True, "unchanged": False},
}
_NEEDED_AMOUNTS = ("total", "unit_price", "line_total", "quantity")
_PIECES = re.compile(r"(?<=\d) ?(?:x|pcs?|pieces?|units?|ea|each|stk)\.?\s*$", re.IGNORECASE)


def parser_for(name: str, plan: ImportPlan) -> Callable[[str], Any]:
    """The parser returns None or "" for a blank, and raises BadCell."""
    if name in DATE_FIELDS:
        return replace(plan.date_styles.get(name, DateStyle()), store_zone=plan.store_zone).read
    if name in ("time", "time_zone"):
        return partial(read_time if name == "time" else _time_zone, store_zone=plan.store_zone)
    if name == "event":
        return partial(_event, plan)
    pattern = plan.patterns.get(name)
    if name in plan.decimal_marks:
        read = _count if name in COUNT_FIELDS else _amount
        parse: Callable[[str], Any] = partial(
            read, plan.decimal_marks[name], name in _NEEDED_AMOUNTS
        )
        return lru_cache(_CACHED_CELLS)(partial(_sum, parse, pattern) if pattern else parse)
    if name == "customer_id":
        return partial(_customer_id, nobody(plan), pattern)
    if pattern:
        return lambda cell: read_text(",".join(values_in(cell, pattern) or [cell]))
    parse = _PARSERS.get(name, read_text)
    header = plan.header[plan.columns[name]] if name in plan.columns else ""
    if name == "order_status" and "status" not in plan.columns:
        parse = _status
    elif name in ("cancelled", "fully_refunded") and mentions(header, "reason"):
        parse = is_flagged
    elif name == "list_status":
        is_of_mail = mentions(header, "email", "consent") or "consent" not in plan.columns
        parse = partial(_list_status, name in plan.strict, is_of_mail)
    if _is_turned_round(name, header):
        parse = partial(_turned_round, parse, None if "consent" in name else True)
    if name in vocabulary.STATUS_FIELDS:
        meant = _MEANT.get(name) or {status: status for status in Status.values}
        said = {key: meant[meaning] for key, meaning in plan.statuses.items() if meaning in meant}
        return lru_cache(1000)(
            lambda cell: said[key] if (key := vocabulary.status_key(cell)) in said else parse(cell)
        )
    return parse


def _is_turned_round(name: str, header: str) -> bool:
    """Whether a yes under this header, such as “Not unsubscribed”, is a no for the field."""
    if name in ("consent", "other_consent"):
        return bool(yes_stops_mail(header))
    if name == "paid":
        return bool(says("unpaid", header)) or says("paid", header) is False
    if name in vocabulary.OPT_OUT_FLAGS and is_only("active", header):
        return True
    return name in _FLAG_SIGNS and says(_FLAG_SIGNS[name], header) is False


def _turned_round(parse: Callable[[str], Any], for_a_no: bool | None, cell: str) -> Any:
    """A word such as `unsubscribed` keeps its meaning. Not having opted out is no consent."""
    with suppress(BadCell):
        if not mentions(cell, "opt_out", "consent") and (answer := read_yes_no(cell)) is not None:
            return False if answer else for_a_no
    return parse(cell)


def nobody(plan: ImportPlan) -> frozenset[str]:
    """The customer ids, in small letters, that stand for a guest."""
    return _NOBODY.union(plan.guest_ids)


def _amount(mark: str, is_needed: bool, cell: str) -> Amount | None:
    return None if not is_needed and is_blank(cell) else read_amount(cell, mark)


def _sum(read: Callable[[str], Amount | None], pattern: str, cell: str) -> Amount | None:
    values = values_in(cell, pattern)
    amounts = list(filter(None, map(read, [cell] if values is None else values)))
    return amounts[0]._replace(value=Decimal(sum(a.value for a in amounts))) if amounts else None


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
        text = "".join(values_in(text, pattern) or ())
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


def _unknown(cell: str) -> BadCell:
    return BadCell("unknown_status", f"{quoted(cell)} is not a known status. Say what it means.")


def _status(cell: str) -> str | None:
    if is_blank(cell) and not clean(cell).startswith("#"):  # A failed look-up does not mean paid.
        return None
    if status := vocabulary.statuses().get(squash(cell)):
        return status
    raise _unknown(cell)


def _order_status(cell: str) -> str | None:
    """Beside a payment status, a shop's own stages such as `Packing` change nothing."""
    word = squash(cell)
    if status := vocabulary.statuses().get("cancelled" if word.startswith("cancelled") else word):
        return status
    if says("cancelled", cell) or says("refunded", cell):
        raise _unknown(cell)  # It may be only a request, or only a part.
    return None


def _is_paid(cell: str) -> bool | None:
    """Yes or no, a status, or the day or the amount of the payment."""
    try:
        return read_yes_no(cell)
    except BadCell:
        if re.search(r"\d[-/.,: ]\d|^\W*\d+\W*$", cell):
            return is_flagged(cell) or None
        return _status(cell) in PAID_STATUSES


def _fulfilment(cell: str) -> str | None:
    """Any other stage is `open`, so that one cancelled line does not cancel its whole order."""
    status = _order_status(cell)
    return status if status in ("cancelled", "refunded") or is_blank(cell) else "open"


def event_in(plan: ImportPlan, cell: str) -> str | None:
    """`sale`, `refund` or `other`, and None where a person must say."""
    if meaning := plan.statuses.get(vocabulary.status_key(cell)):
        return "refund" if "refunded" in meaning else "sale" if "paid" in meaning else "other"
    if plan.events:
        kinds = ("other", "refund", "sale")
        return next((kind for kind in kinds if re.search(plan.events[kind], squash(cell))), None)
    if vocabulary.statuses().get(squash(cell)) == "refunded" or is_only("refunded", cell):
        return "refund"
    is_sale = (
        "event" not in plan.strict
        or is_blank(cell)
        or (
            mentions(cell, "sale", "means_of_payment")
            and not mentions(cell, "not_a_sale", "maybe_not_a_sale", "unpaid")
        )
    )
    return "sale" if is_sale and not mentions(cell, "refunded", "cancelled") else None


def _event(plan: ImportPlan, cell: str) -> str | None:
    if (event := event_in(plan, cell)) not in ("sale", "refund"):
        raise _unknown(cell)
    return None if event == "sale" else event


def _list_status(is_strict: bool, is_of_mail: bool, cell: str) -> bool:
    if has_left(cell) or is_blank(cell):
        return has_left(cell)
    is_listed = says("listed", cell) or mentions(cell, "consent", "opt_out")
    if (
        says("cancelled", cell)
        or (is_of_mail and says("gone", cell))
        or (is_strict and (says("stop", cell) or not is_listed))
    ):
        raise _unknown(cell)
    return False


def _rate(whole: int, cell: str) -> Decimal | None:
    """A fraction of the price, from a column in which `whole` stands for all of it."""
    if is_blank(cell):
        return None
    if number := re.fullmatch(r"-?(\d*[.,]?\d+) ?(%?)", narrow(cell)):
        rate = Decimal(number[1].replace(",", ".")) / (100 if number[2] else whole)
        if rate <= 1:
            return rate
    raise BadCell("invalid_amount", f"{quoted(cell)} is not a discount from 0 to {whole}.")


@lru_cache(1000)
def _happened(cell: str) -> bool | None:
    """Under `Cancelled` or `Unsubscribed`: yes or no, the word itself, or the day that it was."""
    if vocabulary.statuses().get(squash(cell)) in ("cancelled", "refunded"):
        return True
    if _denies(cell):
        return False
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
def is_flagged(cell: str) -> bool:
    """Tools write a yes, a count, a date or a reason here, so any other words are a reason."""
    if is_blank(cell) or _ZERO_OR_EMPTY.fullmatch(clean(cell)):
        return False
    try:
        return bool(_opted_out(cell))
    except BadCell:
        return True


@lru_cache(1000)
def has_left(cell: str) -> bool:
    """Whether the cell names an unsubscribe, a complaint, a bounce or a suppression."""
    is_named = says("opt_out", cell) and not mentions(cell, "not_an_opt_out")
    return bool(is_named or is_only("left", cell))


def _denies(cell: str) -> bool:
    """Such as `Not cancelled`, `Never bounced` or `OK`."""
    denied = (says(sign, cell) is False for sign in ("cancelled", "refunded", "opt_out"))
    return any(denied) or is_only("nothing", cell)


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
def _time_zone(cell: str, store_zone: str) -> tzinfo | None:
    if is_blank(cell):
        return None
    if zone := read_zone(narrow(cell).lower(), store_zone):
        return zone
    # Squashing drops the sign, which would turn GMT-5 into GMT+5.
    if not re.search(r"\d", cell) and (name := vocabulary.time_zones().get(squash(cell))):
        return ZoneInfo(name)
    raise BadCell("invalid_date", f"{quoted(cell)} is not a time zone. Use one like Europe/London.")


def _tracking(cell: str) -> str:
    """Shoppers are told this, so a remark, or a number that a spreadsheet rounded, is dropped."""
    text = read_text(cell)
    is_rounded = re.fullmatch(r"\d[.,]\d+E\+?\d+", text, re.IGNORECASE)
    is_usable = re.search(r"\d{3}", text) and len(text) <= _LONGEST_TRACKING and not is_rounded
    return text if is_usable else ""


_PARSERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("order_id", "refund_of", "sku", "product_id"), _id),
    **dict.fromkeys(("consent", "other_consent"), _consent),
    **dict.fromkeys(("suppressed", "bounced", "complained", "disputed"), is_flagged),
    "order_status": _order_status,
    "fulfillment_status": _fulfilment,
    "on_sale": lru_cache(1000)(read_yes_no),
    "paid": _is_paid,
    "discount_percent": partial(_rate, 100),
    "discount_rate": partial(_rate, 1),
    **dict.fromkeys(("cancelled", "fully_refunded"), _happened),
    "opted_out": _opted_out,
    "store": _store,
    **dict.fromkeys(("email", "other_email"), read_email),
    "phone": _phone,
    "postcode": _postcode,
    **dict.fromkeys(("status", "line_status"), _status),
    "currency": _currency,
    "taxable": _taxable,
    "tracking": _tracking,
}
