"""Walks every admin page, admin action and API route as an outsider, and finds nothing.

The routes are discovered, so a new one is covered. It fails until `fill` makes a record for it.
"""

from uuid import UUID

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction

from orders.models import Import, Snapshot
from tenants.base.scope import tenant_scope
from tenants.models import Store, User
from tenants.web.sites import tenant_site
from tests.support.routes import MARK, TENANT_MODELS, fill, likeliest_first, record_ids, routes
from tests.support.shop import Browser, Shop

NOT_ABOUT_RECORDS = ("app_list", None)
FOR_OWNERS = ("Policy", "Budget", "Member", "ApiKey")


def body_of(response):
    return (response.getvalue() if response.streaming else response.content).decode()


class Visitor:
    """Tries one address in every way, through the API or the admin."""

    def __init__(self, shop, stores=()):
        self.shop, self.member = shop, shop.member("owner", stores)
        self.api, self.browser = shop.api("owner", stores), shop.browser("owner", stores)

    def ask(self, method, url, data=None):
        if url.startswith("/api/"):
            if method == "get":
                return self.api.client.get(url, data)
            return self.api.post(url.removeprefix("/api/v1/"), data, key="probe", method=method)
        response = getattr(self.browser, method)(url, data)
        if url.endswith("/logout/"):
            self.browser.force_login(self.member.user)
        return response

    def reaches(self, url):
        with transaction.atomic():
            status = self.ask("get", url).status_code
            if status == 405:
                status = self.ask("post", url).status_code
            transaction.set_rollback(True)
        return status != 404


def rows_in(tenant, store_ids):
    with tenant_scope(tenant.pk, store_ids):
        return {
            model: list(model.objects.order_by("pk").values())
            for model in TENANT_MODELS
            if store_ids is None or model.store_field or model.__name__ in FOR_OWNERS
        }


@pytest.mark.parametrize("outsider_is", ["of another tenant", "limited to another store"])
@pytest.mark.slow
def test_an_outsider_finds_nothing_and_changes_nothing(db, outsider_is):
    victim = Shop.create("victim", stores=["V1", "B"])
    with victim.scope():
        Store.objects.filter(code="V1").update(name=MARK)
    fill(victim, "V1")
    insider = Visitor(victim)
    if outsider_is == "of another tenant":
        outsider, guarded_stores = Visitor(Shop.create("other")), None
    else:
        outsider, guarded_stores = Visitor(victim, ["B"]), [victim.store("V1").pk]
    ids = record_ids(victim)
    own_rows = rows_in(outsider.shop.tenant, outsider.member.store_ids)
    own_ids = {str(row.get("id")) for rows in own_rows.values() for row in rows}
    before = rows_in(victim.tenant, guarded_stores)
    documents = [row["id"] for rows in before.values() for row in rows if "created_at" in row]
    secrets = [MARK, *(str(each) for each in documents if isinstance(each, UUID))]

    def find_nothing(method, url, data=None):
        response = outsider.ask(method, url, data)
        assert response.status_code < 500
        body = body_of(response)
        leaked = [x for x in secrets if x in body and x not in f"{url} {data}"]
        assert not leaked, f"{method} {url}"
        return response.status_code

    slug = outsider.shop.tenant.slug
    found = [*routes(slug, "/api/v1/"), *routes(slug, f"/t/{slug}/")]
    assert len(found) > 100
    for route in (r for r in found if r.takes_id and r.name not in NOT_ABOUT_RECORDS):
        inside = route.template.replace(f"/t/{slug}/", victim.url)
        tries = likeliest_first(route, ids)
        real = next((x for x in tries if insider.reaches(inside.format(x))), None)
        assert real, f"No record makes {route.template} answer, so it is not being tested."
        for method in ("get", "post"):
            status = find_nothing(method, route.url(real))
            assert status in (403, 404, 405) or real in own_ids, f"{method} {route.url(real)}"

    snapshot = str(before[Snapshot][0]["id"])
    source = str(before[Import][0]["id"])
    queries = [{}, {"store": "V1"}, {"ref": MARK}, {"import": source}, {"source": source}]
    queries += [{"store__id__exact": victim.store("V1").pk}, {"status": "pending"}]
    segment = {"name": "x", "store": "V1"}
    bodies = [
        {**segment, "rules": {"all": []}},
        {**segment, "amount": 5},
        {"store": "V1", "playbook": "reactivation"},
        {"snapshot": snapshot, "action": {"kind": "issue_coupon", "amount_minor": 100}},
    ]
    for route in (r for r in found if not r.takes_id):
        for query in queries:
            if find_nothing("get", route.url(), query) == 405:
                break
        for body in bodies:
            if find_nothing("post", route.url(), body) == 405:
                break
        if route.template.startswith("/api/"):
            for body in (
                {"allowed_tags": []},
                {"purpose": "offers", "currency": "USD", "limit_minor": 1},
            ):
                find_nothing("put", route.url(), body)

    for model, admin in tenant_site._registry.items():
        page = f"/t/{slug}/{model._meta.app_label}/{model._meta.model_name}/"
        # The search box repeats the term, so here the list itself must be empty.
        searched = outsider.ask("get", page, {"q": MARK})
        assert (
            searched.status_code == 403
            or not admin.search_fields
            or not searched.context["cl"].result_list
        )
        for action in admin.actions:
            for across in ("0", "1"):
                chosen = [x for _, x in ids if x.isdigit()]
                find_nothing(
                    "post",
                    page,
                    {"action": action, "_selected_action": chosen, "select_across": across},
                )
        for field in model._meta.fields:
            if field.is_relation:
                lookup = {"app_label": model._meta.app_label, "model_name": model._meta.model_name}
                find_nothing(
                    "get", f"/t/{slug}/autocomplete/", {**lookup, "field_name": field.name}
                )

    for client, url in (
        (outsider.api.client, "/api/v1/imports/"),
        (outsider.browser, f"/t/{slug}/orders/import/upload/"),
    ):
        file = SimpleUploadedFile("a.csv", b"placed_at,total\n2026-01-01,5\n")
        client.post(url, {"file": file, "kind": "orders", "store": "V1"})

    assert rows_in(victim.tenant, guarded_stores) == before


def test_only_members_get_into_a_tenants_site_and_only_staff_into_the_staff_site(shop):
    fill(shop)
    stranger, staff = Shop.create("other").browser(), Browser()
    staff.force_login(User.objects.create_superuser("staff@platform.test"))
    for route in routes("acme", shop.url):
        if route.name != "login":
            assert stranger.get(route.url(1)).status_code == 404
            assert staff.get(route.url(1)).status_code == 404
            assert Browser().get(route.url(1)).url.startswith("/login/?next=")
    owner = shop.browser()
    for route in routes("acme", "/admin/"):
        if route.name not in ("login", "logout", "app_list"):
            assert owner.post(route.url(1)).url.startswith("/admin/login/")
