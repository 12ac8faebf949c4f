import io
import json
import logging
from contextlib import suppress

import pytest
from django.db import connection

from portal.operations.logs import Line
from tenants.database.outages import outage_behind
from tests.support.shop import Browser, work


@pytest.fixture
def lines(caplog):
    """Returns a function that gives the lines so far, as LOG_LEVEL=INFO would write them."""
    handler = logging.StreamHandler(io.StringIO())
    handler.setFormatter(Line())
    for app in ("portal", "tenants", "agents"):
        caplog.set_level(logging.INFO, app)
    logging.root.addHandler(handler)
    yield lambda: [json.loads(line) for line in handler.stream.getvalue().splitlines()]
    logging.root.removeHandler(handler)


def test_a_request_is_logged_by_its_route_with_its_ids(shop, lines):
    api, browser = shop.api(), shop.browser()
    named = api.client.get(
        "/api/v1/customers/Ada-Lovelace/?q=Ada", headers={"X-Request-ID": "from-the-proxy"}
    )
    page = browser.get(shop.url, headers={"X-Request-ID": "not\tusable at all"})
    browser.get("/set-password/MQ/the-token/")

    first, second, third = lines()
    assert (first["request_id"], named["X-Request-ID"]) == ("from-the-proxy",) * 2
    assert second["request_id"] == page["X-Request-ID"]
    assert len(page["X-Request-ID"]) == 32
    assert [line.get("tenant_id") for line in lines()] == [shop.tenant.pk, shop.tenant.pk, None]
    assert (first["status"], third["route"]) == (400, "/set-password/<uidb64>/<token>/")
    assert first["route"] == "/api/v1/customers/<pk>/"
    assert "Ada" not in str(lines())
    assert "the-token" not in str(lines())


def test_a_runs_lines_carry_its_id_and_its_tenants(shop, lapsed, request):
    work()  # Loading the tasks sets logging up again, so it comes first.
    lines = request.getfixturevalue("lines")
    playbook = {"store": "A", "playbook": "reactivation", "as_of": "2026-09-01"}
    run = shop.api().post("runs/", playbook).json()
    work()
    (ended,) = (line for line in lines() if line["message"].startswith("Run ended"))
    assert (ended["run_id"], ended["tenant_id"]) == (run["id"], shop.tenant.pk)


def test_a_bug_is_a_problem_and_its_log_line_quotes_neither_message_nor_path(
    shop, lines, monkeypatch
):
    def fail(self):
        raise ValueError(f"No row for {self.kwargs['pk']}")

    monkeypatch.setattr("tenants.web.api.TenantApi.get_object", fail)
    client = shop.api().client
    client.raise_request_exception = False
    response = client.get("/api/v1/executions/Zoë Lovelace/")

    assert (response.status_code, response.json()["code"]) == (500, "server_error")
    assert response["X-Request-ID"] in response.json()["detail"]
    failure = lines()[0]
    assert (failure["error"], failure["tenant_id"]) == ("ValueError", shop.tenant.pk)
    assert "in fail" in failure["stack"]
    assert "Lovelace" not in str(lines())


def test_contacts_and_secrets_are_taken_out_of_any_message(lines):
    logging.getLogger("library").warning("%s at %s", "ada@example.test", "redis://:hunter2@cache")
    assert lines()[0]["message"] == "[e-mail] at redis://:[secret]@cache"


def test_a_mistaken_query_is_no_outage(transactional_db):
    with pytest.raises(Exception, match="nowhere") as mistake, connection.cursor() as cursor:
        cursor.execute("SELECT * FROM nowhere")
    assert outage_behind(mistake.value) == ""


def test_a_database_that_cannot_be_opened_is_a_503_until_it_is_back(committed_shop, monkeypatch):
    api, browser = committed_shop.api().client, committed_shop.browser()
    api.raise_request_exception = browser.raise_request_exception = False
    connection.close()
    with monkeypatch.context() as away:
        name = "NAME" if connection.vendor == "sqlite" else "HOST"
        away.setitem(connection.settings_dict, name, "/no/such/folder")
        answer, page = api.get("/api/v1/stores/"), browser.get(committed_shop.url)
        ready = Browser().get("/readyz")
        with suppress(Exception):
            connection.close()

    assert (answer.status_code, answer.json()["code"]) == (503, "database_unavailable")
    assert (page.status_code, page["Retry-After"]) == (503, "5")
    assert "Nothing stored has been lost" in page.text
    assert (ready.status_code, ready.json()["checks"]["database"]) == (503, "unavailable")
    assert api.get("/api/v1/stores/").status_code == 200
