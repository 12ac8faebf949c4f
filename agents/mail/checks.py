"""The reasons why a whole mailing must wait, and why one mail must not go."""

from collections.abc import Callable, Sequence
from datetime import date, timedelta

from django.db import connection
from django.db.models import Case, Exists, F, Q, Value, When
from django.utils import timezone

from agents.controls.models import PlatformWriteStop, WriteStop
from agents.controls.write_stop import stop_state
from agents.execution.ledger import MAX_UNRESOLVED
from agents.mail.links import reaches_nobody
from agents.mail.models import Mail, Mailing
from agents.mail.queries import Status, mails_of
from orders.connectors.registry import mail_connector_of
from orders.sales.models import Customer
from orders.sales.people import may_be_contacted
from tenants.audit.queries import last_restore
from tenants.database.bulk import any_of

RESTORED, NO_CONNECTION, CODES_NOT_LOADED = "restored", "no_mail_connection", "codes_not_loaded"
# A mail with a code lasts as long as the code. One without is out of date after this.
KEEPS_FOR = timedelta(days=30)


def reason_to_hold(mailing: Mailing) -> str:
    """Why none of its mails may go now. Call it after `refresh_from_db`."""
    if _may_have_gone_before_a_restore(mailing):
        return RESTORED
    if not mailing.connection or mailing.connection.disconnected_at:
        return NO_CONNECTION
    if stop_state().stopped:
        return "write_stop"
    connector = mail_connector_of(mailing.connection)
    if fault := connector.reason_to_hold():
        return fault
    if mails_of(mailing, Status.UNKNOWN).count() >= MAX_UNRESOLVED:
        return "too_many_unknown"
    return ""


def would_have_a_dead_link(mailing: Mailing, addresses: Sequence[str]) -> bool:
    """An address that is reserved for examples reaches nobody, so a trial needs no public link."""
    assert mailing.connection
    if not mail_connector_of(mailing.connection).has_dead_links:
        return False
    return not all(reaches_nobody(address) for address in addresses if address)


def lapse(today: date) -> Case:
    """For a query on mails: why the mail can never go, or blank."""
    is_old = Q(receipt__expires_on=None, receipt__created_at__lt=timezone.now() - KEEPS_FOR)
    return Case(
        When(receipt__voided_at__isnull=False, then=Value("code_voided")),
        When(receipt__cost_minor__isnull=False, then=Value("code_used")),
        When(receipt__expires_on__lt=today, then=Value("code_expired")),
        When(is_old, then=Value("too_late")),
        default=Value(""),
    )


def objection(today: date) -> Case:
    """For a query on mails: why the mail must not go now, or blank."""
    return Case(
        When(customer__email="", then=Value("no_address")),
        When(may_be_contacted("customer__"), then=lapse(today)),
        default=Value("no_consent"),
    )


def already_mailed(mailing: Mailing, mails: Sequence[Mail]) -> set[str]:
    """Those of the mails' addresses that were mailed for another record, which has it too."""
    addresses = any_of("email", {mail.customer.email for mail in mails})
    sharing = set(Customer.objects.filter(addresses, store=mailing.store_id).values_list("pk"))
    if not (others := {pk for (pk,) in sharing} - {mail.customer_id for mail in mails}):
        return set()
    theirs = Mail.objects.filter(any_of("customer_id", others), mailing=mailing)
    gone = theirs.filter(Q(status__in=(Status.SENT, Status.UNKNOWN)) | Q(may_have_gone=True))
    return set(gone.values_list("address", flat=True))


def last_check(mailing: Mailing) -> Callable[[], bool]:
    """Returns the check that a connector makes just before each mail.

    Its query is compiled once, since building it takes several times as long as running it.
    """
    today = mailing.store.today()
    # As subqueries and not joins, these leave PostgreSQL far fewer plans to compare.
    still_wanted = Mailing.objects.filter(
        pk=mailing.pk,
        cancelled_for="",
        execution__cancelled_for="",
        connection__disconnected_at=None,
    )
    is_stopped = (
        ~Exists(still_wanted)
        | Exists(WriteStop.objects.filter(stopped=True))
        | Exists(PlatformWriteStop.objects.filter(stopped=True))
    )
    unwanted = (
        mails_of(mailing, Status.SENDING)
        .alias(objection=objection(today))
        .filter(~Q(objection="", address=F("customer__email")) | is_stopped)
    )
    sql, parameters = unwanted.values("pk")[:1].query.sql_with_params()

    def may_go() -> bool:
        with connection.cursor() as cursor:
            cursor.execute(sql, parameters)
            return cursor.fetchone() is None and mailing.store.today() == today

    return may_go


def _may_have_gone_before_a_restore(mailing: Mailing) -> bool:
    """A restore forgets what was sent since the backup, and SMTP recognises no repeat.

    That is so for a send that the backup held, approved or not. It is also so for the campaign's
    next send, which may go to people whose entry was forgotten.
    """
    restored_at, proposal = last_restore(), mailing.execution.proposal
    if not restored_at or (mailing.released_at and mailing.released_at > restored_at):
        return False
    if proposal.created_at < restored_at:
        return True
    assert proposal.campaign
    released_before_it = Mailing.objects.filter(
        execution__proposal__campaign=proposal.campaign,
        released_at__range=(restored_at, proposal.created_at),
    )
    return proposal.campaign.created_at < restored_at and not released_before_it.exists()
