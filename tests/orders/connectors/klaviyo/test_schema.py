"""What the connector asks and the stand-in answers, against the models of Klaviyo's own package.

They are generated from its published OpenAPI schema.
"""

import re
from importlib.metadata import metadata
from typing import get_type_hints

import pytest

from orders.connectors.klaviyo.client import REVISION
from orders.connectors.services import check_connection
from orders.sync.services import sync_now
from tenants.accounts.actors import COMMAND_LINE
from tests.orders.connectors.mailing import send

pytestmark = pytest.mark.slow


def assert_fits(model, document):
    """Reading checks types and required members, and drops any member that the schema lacks."""
    assert_within(document, model.from_dict(document).to_dict())


def assert_within(given, kept):
    if isinstance(given, dict):
        for name, value in given.items():
            if value not in (None, []):
                assert_within(value, kept[name])
    elif isinstance(given, list):
        for pair in zip(given, kept, strict=True):
            assert_within(*pair)


def test_every_request_and_reply_fits_the_published_schema(shop, connection, klaviyo):
    from openapi_client import models
    from openapi_client.api.metrics_api import MetricsApi
    from openapi_client.api.profiles_api import ProfilesApi

    assert f"API revision: {REVISION}" in metadata("klaviyo-api").json["description"]
    reads = {
        "profiles": (
            ProfilesApi.get_profiles,
            models.GetProfileResponsePluralConversationsCollectionCompoundDocument,
        ),
        "metrics": (MetricsApi.get_metrics, models.GetMetricResponseCollectionCompoundDocument),
        "metrics/0/flow-triggers": (
            MetricsApi.get_flows_triggered_by_metric,
            models.GetFlowResponseCollection,
        ),
    }
    shop.load("email\nana@example.com\n", "customers")
    for n in range(101):
        klaviyo.set(f"p{n}@example.com", "SUBSCRIBED" if n else "UNSUBSCRIBED")
    send(connection, "ana@example.com", "not an address")
    check_connection(actor=COMMAND_LINE, connection=connection)
    sync_now(actor=COMMAND_LINE, store=shop.store(), role="mail")

    assert {exchange[0] for exchange in klaviyo.exchanges} == {"events", *reads}
    for path, query, body, reply in klaviyo.exchanges:
        if path == "events":
            assert_fits(models.EventCreateQueryV2, body)
            if reply:
                assert_fits(models.GetAccounts4XXResponse, reply)  # Every route shares it.
            continue
        operation, model = reads[path]
        assert_fits(model, reply)
        parameters = get_type_hints(operation, include_extras=True)
        assert {re.sub(r"\W", "_", name).strip("_") for name in query} <= parameters.keys()
        if "filter" in query:
            operator, field = re.match(r"([\w-]+)\(([\w.]+),", query["filter"]).groups()
            allowed = parameters["filter"].__metadata__[0].description
            assert re.search(f">`{field}`: [^<]*`{operator}`", allowed)


def test_the_check_of_the_schema_can_fail():
    from openapi_client.models import EmailMarketing

    right = {"can_receive_email_marketing": True, "consent": "SUBSCRIBED"}
    assert_fits(EmailMarketing, right)
    for wrong in ({"suppressions": ["x"]}, {"suppression": [{"reason": "BOUNCE"}]}):
        with pytest.raises((KeyError, ValueError)):
            assert_fits(EmailMarketing, right | wrong)
