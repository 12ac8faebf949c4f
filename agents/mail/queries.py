from django.db.models import Exists, OuterRef, Q, QuerySet

from agents.mail.models import Mail, Mailing

Status = Mail.Status


def mails_of(mailing: Mailing, status: str) -> QuerySet[Mail]:
    return Mail.objects.filter(mailing=mailing, status=status)


def mails_to_decide() -> QuerySet[Mail]:
    unfinished = Mailing.objects.filter(finished_at=None)
    return Mail.objects.filter(mailing__in=unfinished, status=Status.UNKNOWN, due_at=None)


def mails_awaiting_codes(mailing: Mailing) -> QuerySet[Mail]:
    return mails_of(mailing, Status.WAITING).filter(due_at=None)


def mailings_that_need_a_person() -> QuerySet[Mailing]:
    undecided = Mail.objects.filter(mailing=OuterRef("pk"), status=Status.UNKNOWN, due_at=None)
    mailings = Mailing.objects.filter(finished_at=None).annotate(has_undecided=Exists(undecided))
    waiting = mailings.filter(~Q(held_for="") | Q(has_undecided=True))
    return waiting.select_related("execution__proposal").order_by("created_at")
