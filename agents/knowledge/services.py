import hashlib
from datetime import date

from django.utils import timezone

from agents.knowledge import embedding
from agents.knowledge.indexing import INDEX
from agents.knowledge.models import DocumentFile, DocumentPassage, KnowledgeDocument
from agents.knowledge.queries import versions_of
from agents.knowledge.reading import read_document
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict, invalid
from tenants.jobs.services import enqueue


def add_document(
    *,
    actor: Actor,
    title: str,
    file_name: str,
    content: bytes,
    encoding: str | None = None,
    store: Store | None = None,
    valid_from: date | None = None,
    valid_until: date | None = None,
    is_public: bool = False,
) -> KnowledgeDocument:
    """A title that is in use gets its next version. Repeating the last upload adds nothing."""
    actor.require(Role.OPERATOR)
    KnowledgeDocument.require_reach(store)
    title = " ".join(title.split())
    if not 0 < len(title) <= 100 or "\0" in title:
        raise invalid("title: give one of 1 to 100 characters.")
    if valid_from and valid_until and valid_until < valid_from:
        raise invalid("valid_until: the last day must not be before the first.")
    reading = read_document(file_name, content, encoding)
    sha256 = hashlib.sha256(content).hexdigest()

    with audited():
        last = next(iter(versions_of(title, store)), None)
        if (
            last
            and not last.withdrawn_at
            and (last.sha256, last.valid_from, last.valid_until)
            == (sha256, valid_from, valid_until)
            # The same bytes in another encoding are another text.
            and list(last.passages.order_by("pk").values_list("heading", "text"))
            == reading.passages
        ):
            if is_public:
                set_public(actor=actor, document=last, is_public=True)
            return last
        document = KnowledgeDocument.objects.create(
            store=store,
            title=last.title if last else title,
            version=last.version + 1 if last else 1,
            valid_from=valid_from,
            valid_until=valid_until,
            file_name=file_name.replace("\0", "")[-255:],
            sha256=sha256,
            pages_without_text=reading.pages_without_text,
        )
        DocumentFile.objects.create(store=store, document=document, content=content)
        DocumentPassage.objects.bulk_create(
            DocumentPassage(store=store, document=document, heading=heading, text=text)
            for heading, text in reading.passages
        )
        if embedding.is_enabled():
            enqueue(INDEX, document.pk)
        record(actor, "document.added", document, version=document.version, sha256=sha256)
        set_public(actor=actor, document=document, is_public=is_public)
    return document


def set_public(*, actor: Actor, document: KnowledgeDocument, is_public: bool) -> None:
    """Any passage of a public version may be sent to anyone who writes to the shop."""
    actor.require(Role.OPERATOR)
    KnowledgeDocument.require_reach(document.store)
    with audited():
        stored = KnowledgeDocument.objects.filter(pk=document.pk)
        if stored.exclude(is_public=is_public).update(is_public=is_public):
            action = "document.made_public" if is_public else "document.made_private"
            record(actor, action, document, version=document.version)
    document.is_public = is_public


def withdraw_document(*, actor: Actor, document: KnowledgeDocument) -> None:
    """Takes one version out of every search, so that the one before it applies again."""
    actor.require(Role.OPERATOR)
    KnowledgeDocument.require_reach(document.store)
    with audited():
        document.refresh_from_db()
        if document.withdrawn_at:
            raise Conflict("already_withdrawn", "This version is withdrawn. Upload it to use it.")
        document.withdrawn_at = timezone.now()
        document.save(update_fields=["withdrawn_at"])
        record(actor, "document.withdrawn", document, version=document.version)
