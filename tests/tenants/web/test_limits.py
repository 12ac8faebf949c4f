import time

import pytest

from tests.support.shop import Browser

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
