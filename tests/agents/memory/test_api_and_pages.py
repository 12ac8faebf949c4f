from datetime import timedelta

import pytest

from agents.models import Note
from tenants.models import AuditEntry


def test_a_note_is_written_listed_and_deleted_and_its_words_stay_out_of_the_log(shop):
    api = shop.api("operator")
    note = api.post("notes/", {"text": "No coupons in July", "store": "A"}).json()
    assert (note["scope"], note["status"]) == ("store", "active")
    assert note["valid_until"] == str(shop.tenant.today() + timedelta(days=90))
    assert shop.api("viewer").get("notes/").json()["results"] == [note | {"text": "[hidden]"}]
    assert shop.api("viewer").client.delete(f"/api/v1/notes/{note['id']}/").status_code == 403
    assert api.client.delete(f"/api/v1/notes/{note['id']}/").status_code == 204
    assert not Note.objects.exists()
    entries = AuditEntry.objects.filter(action__startswith="note").order_by("sequence")
    assert [entry.action for entry in entries] == ["note.added", "note.deleted"]
    assert "July" not in str(list(entries.values()))


def test_a_personal_note_is_its_authors_alone_even_under_store_limits(shop):
    mine, owner = shop.api("operator", ["A"]), shop.api("owner")
    note = mine.post("notes/", {"text": "Answer briefly", "personal": True}).json()
    url = f"/api/v1/notes/{note['id']}/"
    assert owner.get("notes/").json()["results"] == []
    assert owner.client.get(url).status_code == owner.client.delete(url).status_code == 404
    assert shop.browser().get(f"{shop.url}agents/note/{note['id']}/change/").status_code == 404
    assert mine.client.delete(url).status_code == 204


def test_a_member_with_store_limits_cannot_change_what_every_store_is_told(shop):
    note = shop.api().post("notes/", {"text": "For all"}).json()
    limited = shop.api("owner", ["A"])
    assert limited.post("notes/", {"text": "For all"}).json()["code"] == "denied_scope"
    assert limited.client.delete(f"/api/v1/notes/{note['id']}/").json()["code"] == "denied_scope"


@pytest.mark.parametrize(
    "body", [{"text": " "}, {"text": "x" * 501}, {"text": "x", "valid_until": "2020-01-01"}]
)
def test_a_bad_note_is_refused(shop, body):
    assert shop.api().post("notes/", body).json()["code"] == "invalid_request"


def test_the_admin_writes_and_deletes_a_note(shop):
    browser, pages = shop.browser("operator"), f"{shop.url}agents/note/"
    listed = browser.post(f"{pages}new/", {"text": "Sale week", "store": "B"}, follow=True)
    assert "Sale week" in listed.text
    browser.post(f"{pages}{Note.objects.get().pk}/remove/")
    assert not Note.objects.exists()
