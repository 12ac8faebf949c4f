"""Uploading a file in the admin: preview, correct, save, import."""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from orders.imports import preview
from orders.models import Import, Order, SavedMapping
from tests.orders.imports.helpers import order, outcome, table, totals
from tests.support.shop import FIXTURES, Shop, work

pytestmark = pytest.mark.slow

ODD_HEAD = "Ticket,Rung up,Took"
ODD_CHOICES = {"map-order_id": "Ticket", "map-placed_at": "Rung up", "map-total": "Took"}
PLAIN = table("order_id,placed_at,total", "1,2026-07-01,5.00", "2,never,5.00")


class Wizard:
    def __init__(self, shop, content, stores=(), **form):
        self.browser = shop.browser("operator", stores)
        content = content.encode() if isinstance(content, str) else content
        form = {"kind": "orders", "store": "A", **form}
        form["file"] = SimpleUploadedFile("upload.csv", content)
        self.page = self.browser.post(f"{shop.url}orders/import/upload/", form, follow=True)
        self.url = self.page.request["PATH_INFO"]
        self.source = self.page.context["record"]

    def press(self, button=None, **changes):
        """Sends the form as a browser would, with what the page has filled in."""
        form = {field.name: field.value() or "" for field in self.page.context["form"]}
        form |= {**changes, **({button: ""} if button else {})}
        self.page = self.browser.post(self.url, form, follow=True)
        return self.page.text

    def finish(self, **changes):
        self.press("import", **changes)
        work()
        self.source.refresh_from_db()
        return outcome(self.source)


def test_a_known_export_is_previewed_and_imported_without_a_choice(shop):
    wizard = Wizard(shop, (FIXTURES / "exports/shopify_orders.csv").read_bytes())
    assert "Recognised: Shopify orders" in wizard.page.text
    assert "7 accepted" in wizard.page.text
    assert not Order.objects.exists()
    assert (wizard.finish(), wizard.source.options["map"]) == ({"accepted": 7}, {})


def test_the_preview_shows_dates_in_words_and_what_would_be_quarantined(shop):
    text = Wizard(shop, PLAIN).page.text
    assert "1 Jul 2026" in text
    assert "1 for invalid date" in text


def test_the_preview_of_a_long_file_says_that_it_is_only_the_start(shop, monkeypatch):
    monkeypatch.setattr(preview, "ROWS_JUDGED", 1)
    wizard = Wizard(shop, PLAIN)
    assert "The start of this file" in wizard.page.text
    assert wizard.finish() == {"accepted": 1, "invalid_date": 1}


def test_ambiguous_dates_keep_the_wizard_open_until_they_are_decided(shop):
    wizard = Wizard(shop, table("order_id,placed_at,total", "1,03/04/2026,5.00"))
    assert "Say which below." in wizard.press("import")
    assert Import.objects.get().status == "draft"
    assert "3 Apr 2026" in wizard.press(date_order="dmy")
    assert (wizard.finish(), str(order("1").placed_on)) == ({"accepted": 1}, "2026-04-03")


def test_a_guess_can_be_replaced_or_switched_off(shop):
    wizard = Wizard(shop, table("order_id,date,total,Took,status", "1,2026-07-01,9.00,8.00,blue"))
    assert wizard.finish(**{"map-total": "Took", "map-status": ""}) == {"accepted": 1}
    assert totals() == {"1": 800}


def test_saved_choices_apply_to_this_tenants_next_file_with_those_headers(shop):
    first = Wizard(shop, table(ODD_HEAD, "1,01/02/2026,5.00"))
    assert "Name it below." in first.page.text
    first.press(**ODD_CHOICES, date_order="dmy", remember="on")
    first.finish()

    following = table(ODD_HEAD.upper(), "2,03/02/2026,6.00")
    second = Wizard(shop, following)
    assert "saved for these headers" in second.page.text
    assert (second.finish(), str(order("2").placed_on)) == ({"accepted": 1}, "2026-02-03")
    assert "Name it below." in Wizard(Shop.create(), following).page.text


def test_choices_are_saved_only_when_asked(shop):
    assert Wizard(shop, table(ODD_HEAD, "1,2026-07-01,5.00")).finish(**ODD_CHOICES)
    assert not SavedMapping.objects.exists()


def test_a_file_without_a_store_column_asks_for_its_store(shop):
    wizard = Wizard(shop, PLAIN, store="")
    assert "Name its store below." in wizard.page.text
    wizard.finish(store="B")
    assert order("1", "B").total_minor == 500


def test_a_member_limited_to_a_store_writes_to_no_other(shop):
    rows = ["A,1,2026-07-01,5.00", "B,2,2026-07-01,5.00"]
    wizard = Wizard(shop, table("store,order_id,placed_at,total", *rows), stores=["A"])
    assert (wizard.finish(), totals()) == ({"accepted": 1, "unknown_store": 1}, {"1": 500})


def test_an_unreadable_file_can_only_be_discarded(shop, django_capture_on_commit_callbacks):
    wizard = Wizard(shop, b"%PDF-1.7\n\x00\x01")
    assert wizard.page.context["preview"].refusal.code == "unreadable_file"
    assert 'name="import"' not in wizard.page.text
    with django_capture_on_commit_callbacks(execute=True):
        wizard.browser.post(wizard.url.replace("wizard", "discard"))
    assert (Import.objects.exists(), wizard.source.path.exists()) == (False, False)


def test_discarding_a_draft_keeps_the_file_that_an_import_rests_on(
    shop, django_capture_on_commit_callbacks
):
    kept, wizard = shop.load(PLAIN), Wizard(shop, PLAIN)
    with django_capture_on_commit_callbacks(execute=True):
        wizard.browser.post(wizard.url.replace("wizard", "discard"))
    assert (list(Import.objects.all()), kept.path.read_text()) == ([kept], PLAIN)


def test_the_page_shows_progress_until_the_worker_is_done_and_starts_nothing_twice(shop):
    wizard = Wizard(shop, PLAIN)
    assert "<progress" in wizard.press("import")
    assert wizard.page.context["refresh"]
    assert wizard.browser.post(wizard.url.replace("wizard", "discard")).status_code == 409
    work()
    done = wizard.browser.post(wizard.url, {"import": ""}, follow=True)
    assert (done.context["record"].status, done.context["refresh"]) == ("completed", False)


def test_a_viewer_cannot_upload(shop):
    assert shop.browser("viewer").get(f"{shop.url}orders/import/upload/").status_code == 403


class TestThroughTheApi:
    def upload(self, api, content, **form):
        file = SimpleUploadedFile("upload.csv", content.encode())
        return api.client.post("/api/v1/imports/", {"file": file, "store": "A", **form})

    @pytest.mark.parametrize(
        "told", [["placed_at=Rung up", "total=Took"], '{"placed_at": "Rung up", "total": "Took"}']
    )
    def test_a_worker_imports_an_upload(self, shop, told):
        api = shop.api("operator")
        queued = self.upload(api, table(ODD_HEAD, "1,2026-07-01,5.00"), map=told)
        assert (queued.status_code, queued.json()["status"]) == (202, "queued")
        work()
        report = api.get(f"imports/{queued.json()['id']}/").json()
        assert (report["status"], report["totals_minor"]) == ("completed", {"USD": 500})

    def test_a_refused_file_ends_failed_with_its_code(self, shop):
        api = shop.api("operator")
        queued = self.upload(api, table(ODD_HEAD, "1,2026-07-01,5.00"))
        work()
        report = api.get(f"imports/{queued.json()['id']}/").json()
        assert (report["status"], report["code"], report["rows"]) == ("failed", "missing_column", 0)

    @pytest.mark.parametrize(
        ("form", "status"),
        [
            ({"colour": "red"}, 400),
            ({"map": "{"}, 400),
            ({"kind": "ads"}, 400),
            ({"store": "B"}, 403),
        ],
    )
    def test_a_bad_request_keeps_nothing(self, shop, form, status):
        assert self.upload(shop.api("operator", ["A"]), PLAIN, **form).status_code == status
        assert not Import.objects.exists()


def test_text_in_another_alphabet_is_read_once_the_alphabet_is_chosen(shop):
    content = table("order_id,placed_at,total,name", "1,2026-07-01,5.00,Анна").encode("cp1251")
    wizard = Wizard(shop, content)
    assert "Line 2 is damaged" in wizard.page.text
    assert 'name="encoding"' in wizard.page.text
    assert "Анна" in wizard.press(encoding="cp1251")
    assert wizard.finish(remember="on") == {"accepted": 1}
    assert "Анна" in Wizard(shop, content.replace(b"5.00", b"6.00")).page.text
    assert "Анна" in Wizard(shop, content.decode("cp1251").encode()).page.text


STAGES = table(
    "order_id,date,total,status",
    *(f"{n},2026-07-01,5.00,{s}" for n, s in enumerate(["Boxed", "BOXED", "Binned", "✓", "paid"])),
)


def test_each_unknown_status_is_asked_about_once(shop):
    wizard = Wizard(shop, STAGES)
    assert [field.label for field in wizard.page.context["form"].statuses()] == [
        *("Boxed", "Binned", "✓")
    ]
    assert "3 accepted" in wizard.press(**{"status-boxed": "paid"})
    assert wizard.finish(**{"status-binned": "cancelled"}) == {"accepted": 4, "unknown_status": 1}
    assert wizard.source.options["statuses"] == {"Boxed": "paid", "Binned": "cancelled"}
    assert [order(n).status for n in "012"] == ["paid", "paid", "cancelled"]


def test_the_api_takes_the_meanings_of_statuses(shop):
    api, upload = shop.api("operator"), TestThroughTheApi().upload
    assert upload(api, STAGES, status="Boxed=lovely").status_code == 400
    upload(api, STAGES, status=["boxed=pending", "Binned=failed", "✓=paid", "paid=refunded"])
    work()
    assert [order(n).status for n in "1234"] == ["pending", "failed", "paid", "refunded"]


def test_pages_name_the_store_and_never_a_fields_code(shop):
    wizard = Wizard(shop, table(ODD_HEAD, "1,2026-07-01,5.00"), store="B")
    assert "No column looks like the order date. Name it below." in wizard.page.text
    wizard.finish(**ODD_CHOICES)
    imports = f"{shop.url}orders/import/"
    assert "“Rung up” as order date" in wizard.browser.get(wizard.page.request["PATH_INFO"]).text
    assert re.search(r"field-stores[^>]*>B<", wizard.browser.get(imports).text)
    revert = wizard.browser.get(f"{imports}{wizard.source.pk}/revert/")
    assert "to <strong>B</strong>" in revert.text


def test_a_column_in_doubt_is_one_question_even_far_down_a_long_file(shop, monkeypatch):
    monkeypatch.setattr(preview, "ROWS_JUDGED", 1)
    rows = "1,2026-07-01,5.00,", "2,2026-07-01,5.00,2026-07-02"
    wizard = Wizard(shop, table("id,date,total,Storniert am", *rows))
    assert (wizard.finish(), wizard.source.code) == ({}, "unread_column")
    assert "--map" not in wizard.browser.get(wizard.page.request["PATH_INFO"]).text
    wizard.page = wizard.browser.get(wizard.url)
    assert "Does “Storniert am” say which orders were cancelled?" in wizard.page.text
    assert wizard.finish(answer='--map "cancelled=Storniert am"') == {"accepted": 2}
    assert order("2").status == "cancelled"


def test_a_customers_export_left_on_orders_becomes_one_with_a_click(shop):
    wizard = Wizard(shop, (FIXTURES / "exports/shopify_customers.csv").read_bytes())
    assert "This looks like an export of customers" in wizard.page.text
    assert "Recognised: Shopify customers" in wizard.press(answer="import_customers")
    assert (wizard.finish(), wizard.source.kind) == ({"accepted": 3}, "customers")
