"""The downloads of an execution's coupon codes."""

from typing import IO

from agents.actions.codes import DiscountCode
from agents.ledger.models import LOAD_INTO_SHOP, Execution, Receipt
from agents.ledger.queries import live_codes
from orders.files.writing import write_csv
from orders.sales.people import may_be_contacted
from tenants.accounts.actors import Actor, Role
from tenants.audit.services import record
from tenants.base.money import to_decimal
from tenants.base.refusals import Conflict


def codes_for_shop(*, actor: Actor, execution: Execution, voided: bool = False) -> IO[bytes]:
    """The codes to load into the shop or, with `voided`, those to take out of it again."""
    _begin_download(actor, execution, "voided" if voided else "shop")
    receipts = Receipt.objects.filter(execution=execution, voided_at__isnull=False)
    action, currency = execution.proposal.campaign_action, execution.proposal.currency
    assert isinstance(action, DiscountCode)
    terms = action.discount_columns(currency) | {
        "currency": currency,
        "minimum_order": to_decimal(action.minimum_minor, currency),
    }
    note = "Voided. Remove it from the shop." if voided else _note(execution)
    chosen = (receipts if voided else live_codes(execution)).order_by("pk")
    return write_csv(
        ("code", *terms, "expires_on", "usage_limit", "note"),
        (
            (code, *terms.values(), expires_on, 1, note)
            for code, expires_on in chosen.values_list("code", "expires_on").iterator()
        ),
    )


def codes_for_mail(*, actor: Actor, execution: Execution) -> IO[bytes]:
    """Consent is checked again now: someone may have opted out since the code was issued."""
    _begin_download(actor, execution, "mail")
    receipts = (
        live_codes(execution).filter(may_be_contacted("customer__")).exclude(customer__email="")
    )
    rows = receipts.order_by("pk").values_list("customer__email", "code", "expires_on")
    note = _note(execution)
    return write_csv(
        ("email", "code", "expires_on", "note"), ((*row, note) for row in rows.iterator())
    )


def _begin_download(actor: Actor, execution: Execution, purpose: str) -> None:
    actor.require(Role.OPERATOR)
    require_codes(execution)
    record(actor, "codes.downloaded", execution, purpose=purpose)


def require_codes(execution: Execution) -> None:
    execution.refresh_from_db()
    if not execution.proposal.is_coupon:
        raise Conflict("no_codes", "This execution issued no coupons, so it has no codes.")
    if not execution.finished_at:
        raise Conflict("execution_not_finished", "Wait until it has finished, or cancel the rest.")


def _note(execution: Execution) -> str:
    return LOAD_INTO_SHOP if execution.simulated else ""
