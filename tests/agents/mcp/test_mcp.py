import asyncio
import json

import httpx2
import pytest
from django.conf import settings as django_settings
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from agents.models import Execution, Proposal
from tenants.models import ApiKey, AuditEntry
from tests.agents.knowledge.test_search import add
from tests.support.shop import FIXTURES, Api, Shop, stored_state

LAPSED = {"all": [{"field": "days_since_last_order", "op": "between", "value": [30, 90]}]}
SEGMENT = {"store": "A", "rules": LAPSED, "as_of": "2026-09-01"}
COUPON = {"kind": "issue_coupon", "amount_minor": 500}
READS = {
    *("read_metric", "count_customers", "read_campaigns", "estimate_campaign", "calculate"),
    *("query_status", "search_knowledge"),
}


def send(api, method="tools/list", params=None, **headers):
    return api.client.post(
        "/mcp",
        json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}),
        content_type="application/json",
        headers={"Accept": "application/json, text/event-stream", **headers},
    )


def call(api, name, **arguments):
    result = send(api, "tools/call", {"name": name, "arguments": arguments}).json()["result"]
    assert result["isError"] == ("code" in result["structuredContent"])
    return result["structuredContent"]


def test_the_official_client_proposes_through_a_real_server(installation):
    installation.migrate()
    installation.run("create_tenant", "acme", "--store", "A", "--offer-budget", "100")
    for kind in ("customers", "orders"):
        file = FIXTURES / f"reactivation_{kind}.csv"
        installation.run(f"import_{kind}", file, "--tenant", "acme", "--store", "A")
    who = ("--tenant", "acme", "--user", "owner@acme.test", "--role", "owner")
    key = installation.run("create_key", *who)["key"]
    installation.serve()

    async def propose(mode):
        headers = {"Authorization": f"Bearer {key}"}
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
            Client(
                streamable_http_client(f"{installation.url}/mcp", http_client=http), mode=mode
            ) as client,
        ):
            tools = {tool.name for tool in (await client.list_tools()).tools}
            assert tools == READS | {"build_segment", "propose_campaign", "draft_campaign"}
            built = (await client.call_tool("build_segment", SEGMENT)).structured_content
            arguments = {"snapshot": built["snapshot"], "action": COUPON}
            return (await client.call_tool("propose_campaign", arguments)).structured_content

    for mode in ("auto", "legacy"):
        proposed = asyncio.run(propose(mode))
        stored = installation.call(key, "GET", f"proposals/{proposed['proposal']}/")
        assert (stored["status"], stored["total_minor"]) == ("pending", 1000)


def test_a_proposal_is_audited_as_its_keys_and_not_even_an_owner_can_approve_it(shop, lapsed):
    api = shop.api("owner")
    made = call(api, "propose_campaign", snapshot=str(lapsed.pk), action=COUPON)
    proposal, key = Proposal.objects.get(), ApiKey.objects.get()
    entry = AuditEntry.objects.get(target=f"proposal:{made['proposal']}")
    assert (entry.user_id, entry.via) == (key.user_id, f"mcp:{key.pk}")
    for name in ("approve", "approve_proposal", "add_note"):
        refused = call(api, name, proposal=made["proposal"], digest=proposal.digest)
        assert refused["code"] == "unknown_tool"
    assert not Execution.objects.exists()


def test_a_viewer_is_offered_and_allowed_only_the_tools_that_read(shop):
    api = shop.api("viewer")
    assert {tool["name"] for tool in send(api).json()["result"]["tools"]} == READS
    assert call(api, "read_metric", store="A")["denominator"] == 0
    before = stored_state("BlockedCall")
    assert call(api, "build_segment", **SEGMENT)["code"] == "forbidden"
    assert stored_state("BlockedCall") == before
    assert AuditEntry.objects.get(action="refused").data["code"] == "forbidden"


def test_a_key_reaches_only_its_own_tenant_and_stores(shop, lapsed):
    add(shop, "Only A takes returns.", store="A")
    proposal = str(shop.propose(lapsed).pk)
    assert call(shop.api(), "search_knowledge", query="returns")["passages"]
    for outsider in (shop.api("owner", ["B"]), Shop.create(stores=["B"]).api()):
        assert call(outsider, "read_metric", store="A")["code"] == "denied_scope"
        assert call(outsider, "query_status", proposal=proposal)["code"] == "not_found"
        refused = call(outsider, "propose_campaign", snapshot=str(lapsed.pk), action=COUPON)
        assert refused["code"] == "not_found"
        assert call(outsider, "search_knowledge", query="returns")["passages"] == []


@pytest.mark.parametrize("more", [{"tenant": "other"}, {"window_days": "30"}, {"as_of": "soon"}])
def test_arguments_are_as_strict_as_a_runs(shop, more):
    assert call(shop.api(), "read_metric", store="A", **more)["code"] == "invalid_arguments"
    assert not AuditEntry.objects.filter(action="refused").exists()


def test_what_is_not_a_request_from_a_key_is_refused(shop):
    api = shop.api()
    unknown = send(Api("no-such-key"))
    assert (unknown.status_code, unknown["WWW-Authenticate"]) == (401, "Bearer")
    assert send(api, Origin="https://elsewhere.test").status_code == 403
    assert send(api, Origin="http://testserver").status_code == 200
    assert api.client.get("/mcp").status_code == 405
    broken = api.client.post("/mcp", "{", "application/json", headers={"Accept": "*/*"})
    assert broken.json()["error"]["code"] == -32700
    too_long = {"padding": "x" * django_settings.DATA_UPLOAD_MAX_MEMORY_SIZE}
    assert send(api, params=too_long).json()["code"] == "too_large"


def test_a_client_cannot_hold_a_thread_with_a_subscription(shop):
    version, method = "2026-07-28", "subscriptions/listen"
    meta = {
        "io.modelcontextprotocol/protocolVersion": version,
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    headers = {"MCP-Protocol-Version": version, "Mcp-Method": method}
    answer = send(shop.api(), method, {"_meta": meta, "notifications": {}}, **headers)
    assert "Method not found" in answer.text
