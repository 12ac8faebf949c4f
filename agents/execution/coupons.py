"""The download of an execution's coupon codes, for its shop."""

from typing import IO

from agents.ledger.models import LOAD_INTO_SHOP, Execution, Receipt
from agents.ledger.queries import live_codes
from orders.files.writing import write_csv
from tenants.accounts.actors import Actor, Role
from tenants.audit.services import record
from tenants.base.money import to_decimal
from tenants.base.refusals import Conflict


def codes_for_shop(*, actor: Actor, execution: Execution, voided: bool = False) -> IO[bytes]:
    """The codes to load into the shop or, with `voided`, those to take out of it again."""
    actor.require(Role.OPERATOR)
    require_codes(execution)
    record(actor, "codes.downloaded", execution, purpose="voided" if voided else "shop")
    receipts = Receipt.objects.filter(execution=execution, voided_at__isnull=False)
    currency = execution.proposal.currency
    offers = execution.proposal.discount_codes
    # Arms may have offers of different kinds. Each leaves the columns of the others blank.
    discount = {name: "" for offer in offers.values() for name in offer.discount_columns(currency)}
    cells = {
        index: (
            *(discount | offer.discount_columns(currency)).values(),
            currency,
            to_decimal(offer.minimum_minor, currency),
        )
        for index, offer in offers.items()
    }
    to_load = LOAD_INTO_SHOP if execution.simulated else ""
    note = "Voided. Remove it from the shop." if voided else to_load
    chosen = (receipts if voided else live_codes(execution)).order_by("pk")
    return write_csv(
        ("code", *discount, "currency", "minimum_order", "expires_on", "usage_limit", "note"),
        (
            (code, *cells[arm], expires_on, 1, note)
            for code, arm, expires_on in chosen.values_list("code", "arm", "expires_on").iterator()
        ),
    )


def require_codes(execution: Execution) -> None:
    execution.refresh_from_db()
    if not execution.proposal.is_coupon:
        raise Conflict("no_codes", "No coupons were issued, so there are no codes.")
    if not execution.finished_at:
        raise Conflict("execution_not_finished", "Wait until it has finished, or cancel the rest.")
