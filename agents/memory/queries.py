from django.db.models import Case, Q, QuerySet, Value, When

from agents.memory.models import Note
from tenants.accounts.models import Store
from tenants.accounts.queries import current_tenant

_MOST_GIVEN = 200  # No context has room for more.


def notes_with_status(user_id: int | None) -> QuerySet[Note]:
    """All that this member may read: everyone's shared notes, and their own personal ones."""
    is_over = When(valid_until__lt=current_tenant().today(), then=Value("expired"))
    visible = Q(personal=False) | Q(author_id=user_id) if user_id else Q(personal=False)
    return Note.objects.filter(visible).annotate(status=Case(is_over, default=Value("active")))


def notes_for(*, store: Store | None, user_id: int | None) -> list[Note]:
    """Live notes: the member's own, then the store's, then the tenant's, each newest first."""
    live = notes_with_status(user_id).filter(Q(store=store) | Q(store=None), Q(status="active"))
    ranked = live.alias(is_general=Q(store=None)).order_by("-personal", "is_general", "-created_at")
    return list(ranked[:_MOST_GIVEN])
