"""Reads the shop's accounts. A guest has none, and is known by the billing address of an order.

WooCommerce cannot list the accounts that have changed. So after the first pass, each round reads
the newest accounts and a share of the others, and keeps those that say something new.
"""

from contextlib import suppress
from datetime import datetime, timedelta
from math import ceil

from django.db.models import Q

from orders.connectors.source import Page, Record, Row
from orders.connectors.woocommerce.client import MOST_PER_PAGE, Client, Resource
from orders.connectors.woocommerce.paging import Pager
from orders.connectors.woocommerce.values import meta_value, modified_at, plain
from orders.files.cells import BadCell, read_yes_no
from orders.sales.models import Customer
from orders.sales.rules import Consent
from tenants.database.bulk import any_of

# Every account is read once in this time. A shop with few pages of them is read whole each round.
ROTATION = timedelta(hours=6)
_FEW_PAGES = 10
# Shoppers can have any role, such as the subscribers of a membership plugin.
_QUERY = {
    "role": "all",
    "_fields": "id,email,first_name,last_name,role,billing,meta_data,"
    "date_created_gmt,date_modified_gmt",
}
_ORDINARY_ROLE = "customer"
# Every order whose personal data the shop has removed gets this address.
_ANONYMISED = "deleted@site.invalid"
_ADDRESS = {
    **{name: name for name in "email phone first_name last_name city postcode country".split()},
    **{"address": "address_1", "address2": "address_2", "region": "state"},
}


def address_cells(billing: Resource) -> Row:
    if billing.get("email") == _ANONYMISED:
        return dict.fromkeys(_ADDRESS, "")
    return {ours: plain(billing.get(theirs)) for ours, theirs in _ADDRESS.items()}


def read_answer(value: object) -> bool | None:
    """A ticked box is stored in many ways, and one that was unticked is often left empty."""
    if value == "":
        return False
    with suppress(BadCell):
        return None if value is None else read_yes_no(str(value))
    return None


class Customers:
    def __init__(self, client: Client) -> None:
        self._client, self._pager = client, Pager(client, "customers")
        self._consent_key: str = client.connection.settings.get("consent_key", "")

    def page(self, since: datetime | None, cursor: str | None) -> Page:
        if since is None:
            found = self._pager.read(cursor, None, **_QUERY)
            return Page(self._records(found.items, None), found.next_cursor)
        number = int(cursor or 1)
        accounts = self._client.get(
            "customers", **_QUERY, orderby="id", order="desc", per_page=MOST_PER_PAGE, page=number
        )
        pages, now = ceil(self._client.total / MOST_PER_PAGE), self._client.shop_time
        due = (n for n in range(number + 1, pages + 1) if _is_due(n, pages, since, now))
        # An account can move to a page that has had its turn, and is then read in the next one.
        return Page(self._records(accounts, since - 2 * ROTATION), next(map(str, due), None))

    def _records(self, accounts: list[Resource], since: datetime | None) -> list[Record]:
        addresses = {email for account in accounts for email in _addresses(account)} - {""}
        ids = [str(account["id"]) for account in accounts]
        known = Customer.objects.filter(
            Q(any_of("external_id", ids)) | Q(any_of("email", addresses)), store=self._client.store
        ).values_list("external_id", "email", "consent", "shop_tags")
        owners = {(external_id or "", email) for external_id, email, *_ in known}
        consents = {external_id: consent for external_id, _, consent, _ in known}
        roles = {external_id: tags for external_id, *_, tags in known}
        records = []
        for account, own_id in zip(accounts, ids, strict=True):
            row = self._row(account, owners)
            is_news = _is_news(row.get("consent"), consents.get(own_id))
            # Nor does a new role always date it.
            is_news |= roles.get(own_id, row["shop_tags"]) != row["shop_tags"]
            if since is None or modified_at(account) >= since or is_news:
                # Dated now, so that the engine remembers it and imports it only if it changes.
                records.append(Record(own_id, self._client.shop_time, [row]))
        return records

    def _row(self, account: Resource, owners: set[tuple[str, str]]) -> Row:
        """An export may have stored the customer under the billing address, which is then kept."""
        own_id, addresses = str(account["id"]), _addresses(account)
        stored = (e for owner in (own_id, "") for e in addresses if e and (owner, e) in owners)
        row = {"customer_id": own_id, **address_cells(account["billing"])}
        # WooCommerce has no tags. A role is what marks a wholesale buyer or a member of staff.
        row["shop_tags"] = "" if account["role"] == _ORDINARY_ROLE else account["role"] or ""
        row["email"] = next(stored, addresses[0] or addresses[1])
        if account["first_name"] or account["last_name"]:
            row |= {name: plain(account[name]) for name in ("first_name", "last_name")}
        if self._consent_key:
            # A yes stays undated, so that it never overrides a no.
            answer = read_answer(meta_value(account, self._consent_key))
            row["consent"] = {True: "yes", False: "no", None: None}[answer]
            row["consent_at"] = modified_at(account).isoformat() if answer is False else None
        return row


def _addresses(account: Resource) -> tuple[str, str]:
    return account["email"].lower(), (account["billing"].get("email") or "").lower()


def _is_news(answer: object, stored: str | None) -> bool:
    """A plugin can change an answer without dating the account."""
    if answer == Consent.NO:
        return stored not in (Consent.NO, None)
    return answer == Consent.YES and stored == Consent.UNKNOWN


def _is_due(number: int, pages: int, since: datetime, now: datetime) -> bool:
    """Each page has its moment in the rotation, and is due if that came since the last round."""
    period = ROTATION.total_seconds()
    wait = (period * number / pages - since.timestamp()) % period
    return pages <= _FEW_PAGES or wait <= (now - since).total_seconds()
