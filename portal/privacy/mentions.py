"""Takes a shopper's details out of text that is not theirs, in which anybody may have named them.

Every text and JSON column of a tenant's tables is searched, so a new one needs no entry here.
The exceptions are columns with fixed choices, and those that `NOT_SEARCHED` lists with a reason.
"""

from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from typing import Any

from django.apps import apps
from django.db import models
from django.db.models import QuerySet

from agents.campaigns.models import Campaign
from agents.proposals.models import Proposal
from agents.proposals.queries import digest_as_stored
from tenants.accounts.actors import WORKER
from tenants.accounts.scoped import TenantModel
from tenants.audit.services import audited, record

Redact = Callable[[str], str]

NOT_SEARCHED = {
    # These are a customer's own details. The shopper's are erased whole, and another customer's
    # stay even if they are spelt the same.
    "orders.Customer": "external_id email phone name address address2 city postcode region country",
    "orders.CustomerTerm": "term",
    "orders.CustomerChange": "before after",
    "orders.ConsentEvent": "email",
    "orders.QuarantinedRow": "cells corrected",
    # These are the shop's names for orders and goods. Later files and refunds are matched by them.
    "orders.Order": "number currency discount_code tracking",
    "orders.OrderTerm": "term",
    "orders.RemovedOrder": "number",
    "orders.OrderLine": "sku product variant category",
    "orders.OrderVersion": "content",
    "orders.RefundEntry": "order_number key currency",
    "orders.Product": "sku external_id name variant category",
    "orders.ProductChange": "before after",
    "orders.Claim": "order_number key",
    "orders.ClaimedUnit": "name replacement_sku",
    "orders.RefundQuote": "order_number units",
    "orders.SyncedOrder": "number record_id",
    "orders.SyncedRefund": "order_number record_id key pieces",
    "orders.Delivery": "order_number",
    "agents.Conversation": "address",  # It finds their conversations, and is erased with them.
    "agents.Escalation": "order_number",
    "agents.Proposal": "order_number",
    # The shop's own names and settings must keep working, even if its owner is also a customer.
    "tenants.Store": "code name former_names",
    "orders.Connection": "settings encrypted_secrets",
    "orders.CustomerTag": "tag",
    "agents.Policy": "allowed_tags",
    # These uploads are not about customers, and their files are kept unchanged.
    "orders.AdRow": "campaign detail attribution_window conversion_kind",
    "agents.KnowledgeDocument": "title",
    "agents.DocumentPassage": "heading text",
    # We generate these values ourselves, in tables that have a row for each recipient.
    "orders.Coupon": "code currency",
    # A forecast holds only figures and our own words.
    "orders.Forecast": "version problem backtest",
    # The audit log cannot be changed, so no personal detail is ever written to it.
    "tenants.AuditEntry": "actor via action target data previous_hash hash",
}
# In a proposal's JSON, these keys identify the order and goods to act on, so they must not change.
_PROPOSAL_IDENTIFIERS = ("order", "unit", "sku", "replacement_sku", "tag", "code_prefix")


def redact_mentions(redact: Redact) -> int:
    """Redacts every searched column, and returns how many rows mentioned the shopper."""
    count, redact = 0, lru_cache(1000)(redact)  # Large tables repeat a few codes on every row.
    for model in apps.get_models():
        if issubclass(model, TenantModel) and (columns := _searched_columns(model)):
            # The changes are listed first, since SQLite cannot write while an earlier read is open.
            for pk, changes in list(_changes(model, columns, redact)):
                row = model.objects.filter(pk=pk)
                count += (
                    _update_proposal(row, changes) if model is Proposal else row.update(**changes)
                )
    return count


def redacted(value: Any, redact: Redact, kept_keys: Collection[str] = ()) -> Any:
    """Returns a text or JSON value with the mentions removed from its strings and keys."""
    if isinstance(value, dict):
        return {
            redact(key): item if key in kept_keys else redacted(item, redact, kept_keys)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [redacted(item, redact, kept_keys) for item in value]
    return redact(value) if isinstance(value, str) else value


def _searched_columns(model: type[TenantModel]) -> list[Any]:
    left_out = NOT_SEARCHED.get(model._meta.label, "").split()
    return [
        field
        for field in model._meta.concrete_fields
        if isinstance(field, models.CharField | models.TextField | models.JSONField)
        and not (field.choices or field.name in left_out)
    ]


def _changes(
    model: type[TenantModel], columns: list[Any], redact: Redact
) -> Iterator[tuple[Any, dict[str, Any]]]:
    kept_keys = _PROPOSAL_IDENTIFIERS if model in (Proposal, Campaign) else ()
    for pk, *values in model.objects.values_list("pk", *(c.name for c in columns)).iterator():
        changes = {
            column.name: _fitted(new, column, pk)
            for column, value in zip(columns, values, strict=True)
            if value and (new := redacted(value, redact, kept_keys)) != value
        }
        if changes:
            yield pk, changes


def _fitted(value: Any, column: Any, pk: Any) -> Any:
    """Cuts a redacted value to the column's length.

    In a unique column the row's id is added, since two redacted values may be the same.
    """
    if isinstance(column, models.JSONField):
        return value
    constraints = column.model._meta.constraints
    is_unique = column.unique or any(column.name in getattr(c, "fields", ()) for c in constraints)
    return (f"{pk} {value}" if is_unique else value)[: column.max_length]


def _update_proposal(row: QuerySet[Any], changes: dict[str, Any]) -> int:
    """Redacting changes a proposal's digest, so an undecided one gets a new digest."""
    with audited():
        proposal = row.filter(decision="").first()
        was_intact = proposal is not None and digest_as_stored(proposal) == proposal.digest
        count = row.update(**changes)
        if proposal and was_intact:
            proposal.refresh_from_db()
            if (digest := digest_as_stored(proposal)) != proposal.digest:
                row.update(digest=digest)
                record(WORKER, "proposal.redacted", proposal, digest=digest)
        return count
