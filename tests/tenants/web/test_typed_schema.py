"""The schema says of rules and settings what the code that checks them accepts."""

import pytest

from orders.connectors.registry import REMOTE_CONNECTORS
from orders.segments.ready_made import ready_made
from orders.segments.rules import FIELDS, parse_rules
from tenants.base.refusals import Refusal
from tests.support.conformance import component, document

# Their keys depend on what happened, or they are themselves JSON Schemas.
FREE_FORM = {
    *("AuditEntry.data", "Event.data", "Step.content", "OntologyObject.properties"),
    *("OntologyAction.input", "OntologyTool.input", "ProposableAction.input"),
}
REQUIRED_SETTINGS = {
    "shopify": {"shop"},
    "woocommerce": {"url", "consumer_key", "consumer_secret"},
    "webhook": {"url"},
    "smtp": {"host", "from_address", "postal_address"},
    "klaviyo": {"api_key"},
    "mailbox": {"address", "imap_host", "smtp_host", "username", "password"},
}


def is_untyped(schema):
    if schema is True or not schema.keys() - {"description", "readOnly", "default"}:
        return True
    if "object" in schema.get("type", "") and "properties" not in schema:
        return is_untyped(schema.get("additionalProperties", True))
    inner = [*schema.get("anyOf", ()), *schema.get("oneOf", ())]
    return any(map(is_untyped, [schema["items"]] if "items" in schema else inner))


def test_every_field_has_a_type_unless_it_is_free_form():
    assert {
        f"{name}.{field}"
        for name, schema in document()["components"]["schemas"].items()
        for field, own in schema.get("properties", {}).items()
        if is_untyped(own)
    } == FREE_FORM


def is_parsed(rule):
    try:
        return bool(parse_rules(rule))
    except Refusal:
        return False


@pytest.mark.parametrize("field", FIELDS)
def test_a_condition_fits_the_schema_if_the_parser_takes_it(field):
    numbers = [-1, 0, 1, 5, 6, 100, 101, 36501, 10**9 + 1, 10**14 + 1, 1.5, True]
    tries = [(op, value) for op in ("eq", "gte") for value in (*numbers, "", "a", "a" * 101)]
    tries += [("between", [1, 2]), ("between", [1]), ("in", ["a"]), ("in", []), ("like", "a")]
    condition = component("Condition")
    for op, value in tries:
        rule = {"field": field, "op": op, "value": value}
        assert condition.is_valid(rule) == is_parsed(rule), rule


def test_rules_nest():
    rule, tag = component("Rule"), {"field": "tag", "op": "eq", "value": "vip"}
    assert all(rule.is_valid(offered.rules) for offered in ready_made().values())
    assert rule.is_valid({"all": [{"not": {"any": [tag]}}]})
    for wrong in ({"any": []}, {"all": [{"not": tag | {"field": "colour"}}]}, tag | {"all": []}):
        assert not rule.is_valid(wrong)


@pytest.mark.parametrize("kind", REMOTE_CONNECTORS)
def test_each_kind_of_connection_has_its_own_settings_and_never_shows_a_secret(kind):
    schemas, form = document()["components"]["schemas"], REMOTE_CONNECTORS[kind].form
    new, stored = schemas[f"New{kind.title()}Settings"], schemas[f"{kind.title()}Settings"]
    assert kind in schemas["NewConnectionRequest"]["discriminator"]["mapping"]
    assert set(new["required"]) == REQUIRED_SETTINGS[kind]
    assert stored["properties"].keys().isdisjoint(form().secret_names())
    others = [schemas[f"{other.title()}Settings"] for other in REMOTE_CONNECTORS if other != kind]
    assert not any(set(stored["required"]) <= other["properties"].keys() for other in others)
