from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from agents.memory.queries import notes_for
from agents.memory.services import add_note
from tenants.accounts.actors import COMMAND_LINE, Actor
from tenants.base.scope import tenant_scope

pytestmark = pytest.mark.django_db


def test_notes_come_most_specific_first_and_only_to_whom_they_concern(shop):
    me, other = (
        Actor.for_user(shop.member("operator", email=f"{name}@example.test").user_id, "operator")
        for name in ("me", "other")
    )
    a, b = shop.store("A"), shop.store("B")
    with shop.scope():
        add_note(actor=me, text="mine", personal=True)
        add_note(actor=other, text="store", store=a)
        add_note(actor=other, text="older")
        add_note(actor=other, text="newer")
        add_note(actor=other, text="theirs", personal=True)
        add_note(actor=me, text="other store", store=b)
    with tenant_scope(shop.tenant.pk, [a.pk]):
        mine = [note.text for note in notes_for(store=a, user_id=me.user_id)]
        nobodys = [note.text for note in notes_for(store=a, user_id=None)]
    assert mine == ["mine", "store", "newer", "older"]
    assert nobodys == ["store", "newer", "older"]


def test_a_note_lasts_through_its_last_day(shop):
    store = shop.store()
    with shop.scope():
        note = add_note(actor=COMMAND_LINE, text="Sale week", valid_until=store.today())
        assert notes_for(store=store, user_id=None) == [note]
        with time_machine.travel(timezone.now() + timedelta(days=1)):
            assert notes_for(store=store, user_id=None) == []
