"""Only people write notes. `.importlinter` keeps everything that a model drives away from here."""

from datetime import date, timedelta

from agents.memory.models import Note
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store
from tenants.accounts.queries import current_tenant
from tenants.audit.services import audited, record
from tenants.base.refusals import NotFound, invalid
from tenants.base.scope import current_tenant_id, tenant_scope

DEFAULT_LIFETIME = timedelta(days=90)


def add_note(
    *,
    actor: Actor,
    text: str,
    store: Store | None = None,
    personal: bool = False,
    valid_until: date | None = None,
) -> Note:
    actor.require(Role.OPERATOR)
    if store or not personal:
        Note.require_reach(store)
    if personal and not actor.user_id:
        raise invalid("personal: only a member can keep a personal note.")
    text = text.strip()
    if not 0 < len(text) <= 500 or "\0" in text:
        raise invalid("text: write 1 to 500 characters. Upload anything longer as a document.")
    today = current_tenant().today()
    if valid_until and valid_until < today:
        raise invalid("valid_until: that day has passed. Choose today or a later one.")
    # A member with store limits may keep a personal note that names no store.
    with tenant_scope(current_tenant_id()), audited():
        note = Note.objects.create(
            store=store,
            text=text,
            author_id=actor.user_id,
            personal=personal,
            valid_until=valid_until or today + DEFAULT_LIFETIME,
        )
        record(actor, "note.added", note, scope=note.scope, valid_until=str(note.valid_until))
    return note


def delete_note(*, actor: Actor, note: Note) -> None:
    actor.require(Role.OPERATOR)
    if not note.personal:
        Note.require_reach(note.store)
    elif note.author_id != actor.user_id:
        raise NotFound("not_found", "There is no such note. Check the id.")
    with audited():
        if Note.objects.filter(pk=note.pk).delete()[0]:
            record(actor, "note.deleted", note, scope=note.scope)
