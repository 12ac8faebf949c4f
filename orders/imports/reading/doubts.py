"""Which doubt about money or consent a cell raises, given its header and the columns read."""

import re
from collections.abc import Callable
from contextlib import suppress

from orders.files.cells import BadCell, clean, read_yes_no, squash
from orders.imports.reading import vocabulary
from orders.imports.reading.fields import has_left, is_flagged
from orders.imports.reading.mapping import ColumnMap
from orders.imports.reading.rows import RowReader
from orders.imports.reading.signs import is_of_a_list, is_only, mentions, says, yes_stops_mail
from tenants.base.money import DIGITS

_LONGEST_STATUS = 60
_NUMBER = re.compile(r"(?:[^\d\s]{1,3} ?)?-?\d[\d.,'’\s]*(?:\D{1,4})?")
_CHARGES = {"discount": "discount", "tax": "tax", "delivery": "shipping"}
UNDERSTOOD = ("ordinary", "quantity", "payment", "other_channel", "consent", *_CHARGES)

# Names the entry of `doubts` in signs.toml that a cell raises, if any.
Judge = Callable[[str], str | None]


class Judges:
    def __init__(self, mapped: ColumnMap, reader: RowReader) -> None:
        self.mapped, self.reader, self.read = mapped, reader, mapped.columns
        self.has_status = not self.read.keys().isdisjoint(("status", "order_status"))

    def of_orders(self, header: str) -> tuple[Judge, bool]:
        """How to judge a column's cells, and whether its header alone gives it away."""
        if mentions(header, "of_something_else") and not mentions(header, "order"):
            is_of_orders = mentions(header, "refunded", "cancelled") and not mentions(header, "tax")
        else:
            is_of_orders = True
        if "consent" in self.read and mentions(header, "opt_out") and _is_about_email(header):
            return when_set("opted_out", says("opt_out", header)), True
        if mentions(header, "disputed"):
            return when_set("disputed", says("disputed", header)), True
        if not self.has_status and self.read.keys().isdisjoint(("paid", "balance_due")):
            if mentions(header, "balance_due") or is_only("balance", header):
                return (lambda cell: "balance_due" if amount_in(cell) else None), True
            if mentions(header, "payment_made") or squash(header) == "paid":
                return of_payment, True
        if charge := self.charge_in(header):
            neutral = "1" if charge == "quantity" else ""
            return (lambda cell: charge if amount_in(cell) not in ("", neutral) else None), True
        if not is_of_orders:
            return (
                lambda cell: (
                    "status" if known_status(cell) == "refunded" else self._currency_in(cell)
                )
            ), False
        if mentions(header, "cancelled"):
            return when_set("cancelled", says("cancelled", header)), True
        if says("refunded", header) and mentions(header, "quantity", "pieces"):
            return when_set("returned_pieces", True), True
        if says("refunded", header):
            flag = when_set("fully_refunded", True)
            return (lambda cell: flag(cell) if amount_in(cell) in ("", "1") else "refunded"), True
        if mentions(header, "refunded"):
            return when_set("fully_refunded", False), True
        if mentions(header, "reason") and not (self.has_status or mentions(header, *UNDERSTOOD)):
            return when_set("odd_reason", True), False
        if is_only("credit", header):
            return (lambda cell: "refunded" if amount_in(cell) else None), True
        if is_only("unpaid", header):
            return when_set("paid", True), True
        if is_only("paid", header):
            flag = when_set("paid", False)
            return (lambda cell: flag(cell) or self._status_in("payment", cell)), False
        return (lambda cell: self._status_in(header, cell)), mentions(header, "status")

    def charge_in(self, header: str) -> str | None:
        """Where no column holds the total, every column that adds up to it matters."""
        if "total" in self.read or self.mapped.preset.name or mentions(header, "not_a_charge"):
            return None
        if mentions(header, "refunded", "cancelled", "status", "type"):
            return None
        for sign, name in _CHARGES.items():
            if mentions(header, sign):
                if mentions(header, "rate") and name != "shipping":
                    return "discount_percent" if name == "discount" else None
                return None if name in self.read and name != "discount" else name
        lacks_quantity = "unit_price" in self.read and "quantity" not in self.read
        return "quantity" if lacks_quantity and mentions(header, "quantity") else None

    def _status_in(self, header: str, cell: str) -> str | None:
        is_status = mentions(header, "status")
        if len(cell) > _LONGEST_STATUS or (len(cell.split()) > 4 and not is_status):
            return None
        is_type = mentions(header, "type") and not mentions(header, "not_a_type_of_row")
        is_payment, known = mentions(header, "payment"), known_status(cell)
        is_taken_back = says("cancelled", cell) or says("refunded", cell)
        if is_taken_back and not mentions(cell, "harmless"):
            if mentions(header, "delivery"):
                return "fulfillment_status"
            is_event = is_type and not is_status and says("refunded", cell)
            return "event" if is_event and "event" not in self.read else "status"
        if mentions(header, "delivery"):
            return None
        if says("not_a_sale", cell):
            return "event"
        in_ledger = of_ledger(cell) if is_type and not is_payment else None
        if in_ledger == "event":
            return "event"
        if is_only("maybe_not_a_sale", cell) and not (is_payment or is_status):
            return "unlike_sales"
        is_unpaid = known in ("pending", "failed") or says("unpaid", cell)
        is_unpaid = is_unpaid or (is_only("payment", header) and is_only("not", cell))
        if not self.has_status:
            is_in_doubt = is_status and known != "paid" and not is_only("paid", cell)
            if is_unpaid or is_in_doubt or known in ("cancelled", "refunded"):
                return "status"
        if "%" in cell and amount_in(cell) and self.charge_in("discount"):
            return None if mentions(header, "tax", "ordinary") else "discount_percent"
        is_unlike = not (self.has_status or known or is_only("paid", cell) or is_only("done", cell))
        other = self._currency_in(cell) or in_ledger or ("unlike_paid" if is_unlike else None)
        return "paid" if is_unpaid and is_payment else other

    def _currency_in(self, cell: str) -> str | None:
        if "currency" in self.read or self.reader.header_currency:
            return None
        own, code = {store.currency for store in self.reader.reachable_stores}, cell.strip().upper()
        return "currency" if code in DIGITS and own != {code} else None

    def of_customers(self, header: str) -> tuple[Judge, bool]:
        stops = yes_stops_mail(header)
        if not _is_about_email(header):
            return (lambda cell: None), False
        if stops or is_only("gone", header) or is_only("active", header):
            return when_set("opted_out", not is_only("active", header)), True
        is_status = is_only("status", header) and not (
            is_only("region", header) or "consent" in self.read
        )
        flag = when_set("opted_out" if mentions(header, "opt_out") else "consent", False)

        def judge(cell: str) -> str | None:
            if len(cell) <= _LONGEST_STATUS and "@" not in cell and has_left(cell):
                return "list_status"
            if mentions(header, "status") and (says("gone", cell) or says("cancelled", cell)):
                return "list_status" if is_status or mentions(header, "consent", "email") else None
            if stops is None:
                return "list_status" if is_status and not is_of_a_list(cell) else None
            is_a_no = is_only("not", cell) or is_only("no_mail", cell)
            return (
                "consent" if says("stop", cell) else flag(cell) or ("consent" if is_a_no else None)
            )

        return judge, stops is False or mentions(header, "status")


def _is_about_email(header: str) -> bool:
    is_other_channel = mentions(header, "other_channel") and not mentions(header, "email")
    return not is_other_channel and not mentions(header, "not_an_opt_out", "rate")


def known_status(cell: str) -> str | None:
    return vocabulary.statuses().get(squash(cell))


def of_ledger(cell: str) -> str | None:
    if mentions(cell, "not_a_sale", "maybe_not_a_sale") or is_only("credit", cell):
        return "event"
    if is_only("invoice", cell):
        return "invoices"
    return None if mentions(cell, "sale", "refunded", "means_of_payment") else "unlike_sales"


def of_payment(cell: str) -> str | None:
    is_paid = re.search("[1-9]", cell) or (
        is_flagged(cell) and not says("unpaid", cell) and known_status(cell) in (None, "paid")
    )
    return None if is_paid else "payment_made"


def when_set(doubt: str, is_yes: bool | None) -> Judge:
    """Under a header that is turned round, such as “Not cancelled”, it is a no that tells."""

    def judge(cell: str) -> str | None:
        with suppress(BadCell):
            return doubt if (is_flagged(cell) if is_yes else read_yes_no(cell) is False) else None
        return None

    return judge


def amount_in(cell: str) -> str:
    """Blank for a zero, and for what is no number. A one is “1”, however it is written."""
    if not _NUMBER.fullmatch(text := clean(cell)) or not re.search("[1-9]", text):
        return ""
    return "" if re.search(r"\d\.\d\d?\.\d", text) else re.sub(r"^1[.,]0$", "1", text)
