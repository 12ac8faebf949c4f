import errno
import sqlite3
import time
from contextlib import closing

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from orders.imports import storage
from tenants.base.disk import is_disk_full
from tenants.models import AuditEntry
from tests.support.shop import FIXTURES, Browser, command

MULTIPART = "multipart/form-data; boundary=x"
MIB = 2**20


def declare(client, url, content_type, size):
    """Only declares the size. Anything that read the body would fail on its absence."""
    return client.generic("POST", url, b"x", content_type, CONTENT_LENGTH=str(size))


@pytest.mark.parametrize(
    ("url", "content_type", "size"),
    [
        ("/mcp", "application/json", 3 * MIB),
        ("/mcp", MULTIPART, 3 * MIB),
        ("/api/v1/segments/", "application/json", 3 * MIB),
        ("/api/v1/imports/", MULTIPART, 2100 * MIB),
    ],
)
def test_a_body_that_is_too_large_is_refused_unread(shop, url, content_type, size):
    response = declare(shop.api().client, url, content_type, size)
    assert (response.status_code, response.json()["code"]) == (413, "too_large")


@pytest.mark.parametrize(
    ("url", "status"),
    [
        ("/login/", 413),
        ("/t/acme/login/", 413),
        ("/t/acme/orders/import/upload/", 302),
        ("/api/v1/imports/", 401),
    ],
)
def test_no_strangers_upload_is_read(shop, url, status):
    stranger = Browser(enforce_csrf_checks=True)
    stranger.get("/login/")
    assert declare(stranger, url, MULTIPART, 100 * MIB).status_code == status


def test_a_body_of_no_declared_size_is_not_taken_for_an_empty_one(shop):
    response = shop.api().client.generic("POST", "/mcp", headers={"Transfer-Encoding": "chunked"})
    assert (response.status_code, response.json()["code"]) == (411, "length_required")


def test_the_api_and_mcp_share_a_keys_allowance(shop, settings, time_machine):
    time_machine.move_to(time.time(), tick=False)
    settings.API_KEY_RATE, api = "1/second", shop.api()
    assert api.get("stores/").status_code == 200
    response = api.client.post("/mcp", {}, "application/json")
    assert (response.status_code, response["Retry-After"]) == (429, "1")
    time_machine.shift(1)
    assert api.get("stores/").status_code == 200


@pytest.mark.parametrize(
    ("method", "url"),
    [
        ("get", "/api/v1/stores/"),
        ("post", "/mcp"),
        ("post", "/hooks/shopify/00000000-0000-0000-0000-000000000000/"),
        ("get", "/api/docs/"),
        ("get", "/login/"),
        ("get", "/t/acme/"),
    ],
)
def test_requests_with_no_key_are_limited_by_address(shop, settings, time_machine, method, url):
    time_machine.move_to(time.time(), tick=False)
    settings.ANONYMOUS_RATE = "2/hour"
    settings.RATES_FOLDER /= url.replace("/", "-")
    ask = getattr(Browser(), method)
    assert [ask(url).status_code == 429 for _ in range(3)] == [False, False, True]
    assert int(ask(url)["Retry-After"]) > 0
    assert ask(url, REMOTE_ADDR="192.0.2.7").status_code != 429
    assert Browser().get("/api/v1/stores/").json()["code"] == "rate_limited"
    assert shop.api().get("stores/").status_code == 200
    assert shop.browser().get(shop.url).status_code == 200
    assert Browser().get("/healthz").status_code == 200


def test_a_malformed_read_is_not_audited_but_a_forbidden_one_and_a_bad_write_are(shop):
    api, limited = shop.api(), shop.api("viewer", ["A"])
    refusals = AuditEntry.objects.filter(action="refused")
    for query in ({"page_size": "x"}, {"cursor": "x"}, {"colour": "red"}):
        assert api.get("proposals/", **query).status_code == 400
    assert not refusals.exists()
    assert limited.get("proposals/", store="B").status_code == 403
    assert api.post("segments/", {"colour": "red"}).status_code == 400
    assert refusals.count() == 2


def test_a_full_disk_gives_a_coded_error_on_a_page_in_the_api_and_in_a_command(shop, monkeypatch):
    def copy_to_a_full_disk(file, copy):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(storage, "copy_file", copy_to_a_full_disk)
    for client, url in (
        (shop.api().client, "/api/v1/imports/"),
        (shop.browser(), "/t/acme/orders/import/upload/"),
    ):
        client.raise_request_exception = False
        file = SimpleUploadedFile("orders.csv", b"date,total\n2026-07-02,5\n")
        response = client.post(url, {"file": file, "kind": "orders", "store": "A"})
        assert (response.status_code, "disk_full" in response.text) == (507, True)
    path = FIXTURES / "reactivation_orders.csv"
    code, said = command("import_orders", path, "--tenant", "acme", "--store", "A")
    assert (code, said["code"]) == (1, "disk_full")


def test_a_database_with_no_room_is_a_full_disk():
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("PRAGMA max_page_count = 1")
        with pytest.raises(sqlite3.OperationalError) as failure:
            database.execute("CREATE TABLE orders (id)")
    assert is_disk_full(failure.value)
    assert not is_disk_full(FileNotFoundError(errno.ENOENT, "No such file"))
