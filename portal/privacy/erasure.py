"""Erases a shopper's details. Their records stay, nameless, so that no figure or total moves.

Files and free text go first, under no lock. The records go last, in one transaction: until then
the details are still known, so an erasure that was interrupted can simply be run again.
"""

import re
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from django.db import connection
from django.db.models import Q, QuerySet
from django.utils import timezone

from agents.evals.cases import own_cases_folder
from agents.ledger.models import Execution, Receipt
from agents.mail.models import Mail
from agents.proposals.queries import waiting_proposals
from agents.runs.models import Run, RunStep
from agents.support.models import Conversation
from orders.identity.models import Candidate
from orders.imports.erasing import Redact, cleaning
from orders.imports.models import UNDER_WAY, Import, Kind, QuarantinedRow
from orders.sales.consent_rules import ConsentKind
from orders.sales.customer_book import DETAILS
from orders.sales.erased import ERASED, Erased
from orders.sales.models import ConsentEvent, Customer, CustomerChange, Erasure
from orders.sales.rules import Consent, Contact
from orders.sales.search_index import CUSTOMER_INDEX
from portal.privacy.attachments import remove_attachments_about
from portal.privacy.mentions import redact_mentions, redacted
from portal.privacy.shoppers import Shopper
from tenants.accounts.actors import Actor, Role
from tenants.audit.services import audited, record
from tenants.base import tenant_cache
from tenants.base.refusals import Conflict
from tenants.base.scope import current_tenant_id
from tenants.database.bulk import any_of, delete_rows
from tenants.database.locks import Lock
from tenants.lifecycle.services import files_folder

_UPLOAD_SECONDS = 3600


@dataclass(frozen=True)
class Outcome:
    records: int
    orders: int
    files: int
    mentions: int
    similar: list[str]  # These records share an address or a number, and were not erased.


def erase_shopper(*, actor: Actor, shopper: Shopper) -> Outcome:
    actor.require(Role.OWNER)
    if not shopper.erasures:
        raise Conflict("already_erased", "This shopper has been erased already.")
    return _erase(actor, shopper, check=_require_nothing_under_way)


def erase_again(*, actor: Actor, customer_ids: list[int], erasures: list[Erasure]) -> None:
    """Repeats the erasures that a restore has undone, even if the shopper has open work.

    The `erasures` also cover shoppers and details that arrived after the backup was made.
    """
    if customer_ids:
        _erase(actor, Shopper(customer_ids, with_linked=False), check=lambda shopper: None)
    erased = Erased(erasures)
    _overwrite_what_is_deleted()
    _clean_imports(_with_customers().exclude(status__in=UNDER_WAY), erased, erased.redact)
    remove_attachments_about(erased.redact)
    redact_mentions(erased.redact)
    untied = Conversation.objects.filter(customer=None).exclude(address="")
    wrote = [c for c in untied if erased.alias_for(c.store_id, Contact("", c.address, ""))]
    with audited(Lock.SALES):
        _erase_words(Shopper([], wrote=wrote))
        Erasure.objects.filter(any_of("alias", [each.alias for each in erasures])).delete()
        Erasure.objects.bulk_create(erasures)
    _empty_the_log()


def _erase(actor: Actor, shopper: Shopper, check: Callable[[Shopper], None]) -> Outcome:
    check(shopper)
    _overwrite_what_is_deleted()
    began = timezone.now()
    finished = _with_customers().exclude(status__in=UNDER_WAY)
    files = _clean_imports(finished, shopper.recogniser, shopper.redact)
    remove_attachments_about(shopper.redact)
    mentions = redact_mentions(shopper.redact)
    remove_eval_cases(shopper.runs())
    with audited(Lock.SALES):
        if Erasure.objects.filter(alias=shopper.erasures[0].alias).exists():
            raise Conflict("already_erased", "This shopper has just been erased.")
        check(shopper)
        similar = [f"{other.ref} in {other.store.code}" for other in shopper.similar()[:50]]
        _erase_words(shopper)
        _erase_records(shopper)
        counts = {"orders": shopper.orders().count(), "files": files, "mentions": mentions}
        record(
            actor,
            "customer.erased",
            next(iter(shopper.records), None),
            records=shopper.ids,
            **counts,
        )
    meanwhile = _with_customers().filter(finished_at__gte=began, status=Import.Status.COMPLETED)
    counts["files"] += _clean_imports(meanwhile, shopper.recogniser, shopper.redact)
    _remove_files_of_no_import()
    tenant_cache.clear(current_tenant_id())
    _empty_the_log()
    return Outcome(records=len(shopper.records), similar=similar, **counts)


def remove_eval_cases(runs: QuerySet[Run]) -> None:
    """Removes the evaluation cases that `add_eval_case` made from these runs."""
    for pk in runs.values_list("pk", flat=True):
        (own_cases_folder() / f"run-{pk}.json").unlink(missing_ok=True)


def _require_nothing_under_way(shopper: Shopper) -> None:
    replaying = QuarantinedRow.objects.filter(status=QuarantinedRow.Status.REPLAYING)
    if Import.objects.filter(status__in=UNDER_WAY).exists() or replaying.exists():
        raise Conflict("import_under_way", "An import is under way. Try again when it has ended.")
    waiting = waiting_proposals().filter(pk__in=shopper.proposals())
    executing = Execution.objects.filter(proposal__in=shopper.proposals(), finished_at=None)
    receipts = Receipt.objects.filter(customer__in=shopper.ids, open_since__isnull=False)
    unfinished = (
        (waiting, "A request of theirs waits for approval. Decide it"),
        (executing, "Something approved for them is being carried out. Let it end"),
        (receipts, "Something sent for them has no outcome yet. Wait for it or decide it"),
        (shopper.runs().filter(finished_at=None), "The agent is answering them. Let it finish"),
    )
    for rows, what in unfinished:
        if rows.exists():
            raise Conflict("shopper_has_open_work", f"{what}, and then erase them.")


def _with_customers() -> QuerySet[Import]:
    return Import.objects.exclude(kind=Kind.PRODUCTS, status=Import.Status.COMPLETED)


def _clean_imports(sources: Iterable[Import], erased: Erased, redact: Redact) -> int:
    count = 0
    for source in sources:
        with cleaning(source, erased, redact) as is_replaced:
            if is_replaced:
                count += 1
                stored = Import.objects.filter(pk=source.pk)
                stored.update(file_sha256=source.file_sha256)
                stored.filter(status__in=(Import.Status.DRAFT, Import.Status.FAILED)).update(
                    status=Import.Status.FAILED,
                    code="file_erased",
                    detail="The file was removed when a shopper was erased. Upload it again.",
                )
    return count


def _erase_words(shopper: Shopper) -> None:
    """Erases all that they wrote and all that was written about them, since it may say anything."""
    delete_rows(RunStep.objects.filter(run__in=shopper.runs()))
    shopper.runs().update(task=ERASED, answer=ERASED, context={}, citations=[])
    delete_rows(shopper.events())
    shopper.messages().update(text=ERASED)
    shopper.escalations().update(reason=ERASED, message="", resolution="")
    delete_rows(shopper.attachments())
    shopper.received_mails().update(
        header_id="", references=[], subject="", reply_to="", whole_text=""
    )
    shopper.reply_mails().update(detail="")
    shopper.conversations().update(address="", subject=ERASED, draft="")
    # A carrier would show the address to whoever has the tracking number.
    shopper.orders().update(tracking="", changed_at=timezone.now())
    for proposal in shopper.proposals():
        action, terms = dict(proposal.action), redacted(proposal.terms, shopper.redact)
        action |= {key: ERASED for key in ("defect_quote", "reason") if action.get(key)}
        if terms:
            terms["exception_reason"] = terms["exception_reason"] and ERASED
            for note in (*terms["doubts"], *terms["waived"]):
                note["detail"] = re.sub("“.*”", ERASED, note["detail"], flags=re.DOTALL)
        shopper.proposals().filter(pk=proposal.pk).update(
            action=action, terms=terms, messages=[], rejection_reason=""
        )
    Mail.objects.filter(customer__in=shopper.ids).update(address="", detail="", reference="")
    receipts = Receipt.objects.filter(customer__in=shopper.ids)
    receipts.update(detail="")
    for shop_id in shopper.values("external_id"):
        receipts.filter(Q(reference=shop_id) | Q(reference__endswith=f"/{shop_id}")).update(
            reference=""
        )


def _erase_records(shopper: Shopper) -> None:
    ids, now = shopper.ids, timezone.now()
    _hand_over_opt_outs(shopper)
    # Confirmed pairs hold no details, and stay with their links: they count as one customer.
    pairs = Candidate.objects.filter(Q(left__in=ids) | Q(right__in=ids))
    delete_rows(pairs.exclude(status=Candidate.Status.CONFIRMED))
    for model in (CustomerChange, ConsentEvent):
        delete_rows(model.objects.filter(customer__in=ids))
    Erasure.objects.bulk_create(shopper.erasures)
    for customer in shopper.records:
        blank = dict.fromkeys(DETAILS, "") | {"external_id": shopper.alias_of(customer)}
        Customer.objects.filter(pk=customer.pk).update(
            **blank, consent=Consent.NO, consent_at=now, consent_source="erasure"
        )
        ConsentEvent.objects.create(
            store=customer.store,
            customer=customer,
            value=Consent.NO,
            kind=ConsentKind.UNSUBSCRIBE,
            at=now,
            source="erasure",
        )
    CUSTOMER_INDEX.refresh(ids)


def _hand_over_opt_outs(shopper: Shopper) -> None:
    """Moves their opt-outs to other records with the same address, or else drops the address."""
    others = {(other.store_id, other.email): other.pk for other in shopper.similar()}
    for event in shopper.consent_events().exclude(email=""):
        holder = others.get((event.store_id, event.email))
        if not holder:
            event.email = ""
        elif event.customer_id in shopper.ids:
            event.customer_id, event.by_address, event.is_carried = holder, True, False
        event.save(update_fields=["email", "customer", "by_address", "is_carried"])


def _remove_files_of_no_import() -> None:
    """Removes files that killed uploads left. A recent one stays, since it may be in use."""
    named = set(Import.objects.values_list("file_sha256", flat=True))
    for path in files_folder(current_tenant_id()).glob("[0-9a-f]" * 64):
        if path.name not in named and path.stat().st_mtime < time.time() - _UPLOAD_SECONDS:
            path.unlink(missing_ok=True)


def _overwrite_what_is_deleted() -> None:
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA secure_delete = ON")


def _empty_the_log() -> None:
    """Truncates SQLite's write-ahead log, which holds old pages. It does not wait for readers."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            (usual,) = cursor.execute("PRAGMA busy_timeout").fetchone()
            cursor.execute("PRAGMA busy_timeout = 1000")
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            cursor.execute(f"PRAGMA busy_timeout = {usual:d}")
