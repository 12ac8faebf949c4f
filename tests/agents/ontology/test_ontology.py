import json

from tests.support.shop import Api


def test_the_ontology_describes_what_the_api_really_has(shop, lapsed):
    api = shop.api("viewer")
    ontology = api.get("ontology/").json()
    objects = {each["name"]: each for each in ontology["objects"]}
    assert {"Store", "Customer", "Order", "Proposal", "Receipt", "Note"} <= objects.keys()
    assert objects["Budget"]["routes"] == ["/api/v1/budgets/"]
    customer = api.client.get(objects["Customer"]["routes"][0]).json()["results"][0]
    assert customer.keys() == objects["Customer"]["properties"].keys()

    links = {(link["from"], link["name"], link["to"]) for link in ontology["links"]}
    assert {("Order", "customer", "Customer"), ("Execution", "proposal", "Proposal")} <= links
    assert {end for start, _, to in links for end in (start, to)} <= objects.keys()

    actions = {(action["method"], action["route"]): action for action in ontology["actions"]}
    approve = actions["POST", "/api/v1/proposals/{id}/approve/"]
    assert approve["input"]["required"] == ["digest"]
    assert {"issue_coupon", "apply_tag"} <= {each["kind"] for each in ontology["proposable"]}
    assert {tool["effect"] for tool in ontology["tools"]} == {"read", "snapshot", "propose"}
    assert "#/components" not in json.dumps(ontology)


def test_the_ontology_needs_a_key(db):
    assert Api("no-such-key").get("ontology/").status_code == 401
