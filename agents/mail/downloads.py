"""The list for a shop that sends the mails with a tool of its own."""

from typing import IO

from django.db.models import Q

from agents.execution.coupons import require_codes
from agents.ledger.models import LOAD_INTO_SHOP, Execution, Receipt
from agents.mail.names import first_name_in
from agents.mail.rendering import offer_in_words
from orders.files.writing import write_csv
from orders.sales.people import may_be_contacted
from tenants.accounts.actors import Actor, Role
from tenants.audit.services import record
from tenants.base.refusals import Conflict

_COLUMNS = ("email", "code", "expires_on", "note", "name", "first_name", "offer", "arm", "mail")


def mail_list(*, actor: Actor, execution: Execution) -> IO[bytes]:
    """Consent is checked again now: someone may have opted out since the code was issued."""
    actor.require(Role.OPERATOR)
    execution.refresh_from_db()
    proposal = execution.proposal
    arms = proposal.parsed_arms
    if proposal.is_return:
        raise Conflict("no_codes", "Only a campaign has a list for a mail tool.")
    if not any(arm.message for arm in arms):
        require_codes(execution)
    elif not execution.finished_at:
        raise Conflict("execution_not_finished", "Wait until it has finished, or cancel the rest.")
    record(actor, "codes.downloaded", execution, purpose="mail")

    only_a_message = [index for index, arm in enumerate(arms) if arm.message and not arm.has_codes]
    code_works = Q(expires_on__gte=execution.store.today(), voided_at=None, cost_minor=None)
    receipts = Receipt.objects.filter(
        code_works | Q(arm__in=only_a_message),
        may_be_contacted("customer__"),
        execution=execution,
        status=Receipt.Status.COMMITTED,
    ).exclude(customer__email="")
    rows = receipts.order_by("pk").values_list(
        "customer__email", "code", "expires_on", "customer__name", "arm", "mail__status"
    )
    note = LOAD_INTO_SHOP if execution.simulated else ""
    about = [
        (offer_in_words(arm.offer, proposal.currency, execution.connection), arm.name)
        for arm in arms
    ]
    return write_csv(
        _COLUMNS,
        (
            (email, code, last_day, code and note, name, first_name_in(name), *about[arm], mail)
            for email, code, last_day, name, arm, mail in rows.iterator()
        ),
    )
