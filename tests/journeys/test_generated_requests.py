"""Schemathesis makes valid and invalid requests from our own schema, and none may get a 5xx.
A successful answer must be as the schema describes it.

A quick run takes a seeded sample of the operations. FUZZ_EXAMPLES=N makes N requests of each kind
for every operation, or for those that the pattern FUZZ_ONLY finds. FUZZ_SEED picks other ones.
"""

import os
import random
import re
import socket
from collections import Counter
from functools import cache

import pytest
import requests
from django.db import transaction
from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable

from agents.models import Proposal
from tests.support.conformance import broken_promises
from tests.support.routes import MARK, fill, record_ids
from tests.support.shop import work

pytestmark = [pytest.mark.slow, pytest.mark.servers]

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "3"))
SEED = int(os.environ.get("FUZZ_SEED", "0"))
QUICK_SAMPLE = 16
# What databases and date arithmetic choke on, and chance seldom puts into a request that is valid.
AWKWARD = {
    str: ["a\0b", "\ud800", " ", "9" * 5000, "0001-01-01", "9999-12-31", "²"],
    int: [-1, 0, 2**31, 2**63, 10**400],
}


def leaves(value, path=()):
    """Each value in a request, with its container and a path that ignores positions in lists."""
    for key, inner in list(value.items() if isinstance(value, dict) else enumerate(value)):
        here = (*path, key) if isinstance(value, dict) else path
        if isinstance(inner, dict | list):
            yield from leaves(inner, here)
        else:
            yield value, key, here


@pytest.fixture
def no_way_out(monkeypatch):
    """A generated connection may name any host, and none may be looked up or called."""

    def refuse(*arguments, **more):
        raise socket.gaierror(socket.EAI_NONAME, "This test has no network.")

    for name in ("getaddrinfo", "gethostbyname"):
        monkeypatch.setattr(socket, name, refuse)
    for name in ("connect", "connect_ex"):
        monkeypatch.setattr(socket.socket, name, refuse)


class Target:
    """A filled shop. Most requests get its real ids, or they would all end at a 404."""

    def __init__(self, shop):
        fill(shop)
        snapshot = shop.snapshot()
        waiting = shop.propose(snapshot)
        self.api, self.ids = shop.api(), [pk for _, pk in record_ids(shop)]
        returned = Proposal.objects.exclude(customer=None).first()
        self.real = {
            "store": "A",
            "stores": ["A"],
            "snapshot": str(snapshot.pk),
            "digest": waiting.digest,
            "customer": returned.customer.ref if returned else MARK,
        }
        self.ids_under = cache(self._ids_under)

    def _ids_under(self, collection):
        if listed := self.api.client.get(collection).json().get("results"):
            return [row["id"] for row in listed]
        return [x for x in self.ids if self.api.client.get(f"{collection}{x}/").status_code == 200]

    def use_real_ids(self, case, pick):
        if "{id}" in case.path and (ids := self.ids_under(case.path.partition("{id}")[0])):
            case.path_parameters["id"] = ids[pick % len(ids)]
        if "{code}" in case.path:
            case.path_parameters["code"] = "A"
        for part in (case.query, case.body):
            if isinstance(part, dict):
                part.update({name: value for name, value in self.real.items() if name in part})
        if "Idempotency-Key" in case.headers:
            case.headers["Idempotency-Key"] = "a-key"

    def send(self, case):
        """The status, once any work that the request queued has run. All of it is then undone."""
        try:
            given = case.as_transport_kwargs(base_url="http://testserver")
            request = requests.Request(**given).prepare()
        except (ValueError, TypeError):
            return "unsendable"
        headers = dict(request.headers)
        for name in ("Authorization", "Content-Length"):
            headers.pop(name, None)
        content_type = headers.pop("Content-Type", "")
        with transaction.atomic():
            response = self.api.client.generic(
                request.method, request.path_url, request.body or b"", content_type, headers=headers
            )
            if response.status_code == 202:
                work()
            transaction.set_rollback(True)
        assert not (broken := broken_promises(response)), broken
        return response.status_code


def test_no_generated_request_gets_a_server_error(shop, no_way_out):
    import schemathesis

    target, statuses, faults = Target(shop), Counter(), {}
    document = target.api.client.get("/api/schema/?format=json").json()
    # The key is always right: with a wrong one, nothing behind it would be reached.
    for methods in document["paths"].values():
        for operation in methods.values():
            operation.pop("security", None)

    spoilt = set()

    def send(case):
        try:
            status = target.send(case)
            assert status == "unsendable" or status < 500, status
        except Exception as error:
            sent = f"{case.path_parameters} {case.query} {case.body!r}"[:400]
            faults.setdefault(f"{case.operation.label}: {error!r:.200}", ascii(sent))
            status = 500
        statuses[status] += 1
        return status

    def spoil_each_field_once(case):
        for holder, key, path in leaves([case.path_parameters, case.query, case.body]):
            if path and (case.operation.label, path) not in spoilt:
                spoilt.add((case.operation.label, path))
                good = holder[key]
                for holder[key] in AWKWARD.get(type(good), ()):
                    send(case)
                holder[key] = good

    def fuzz(operation, mode):
        @seed(SEED)
        @settings(max_examples=EXAMPLES, phases=[Phase.generate])
        @given(operation.as_strategy(generation_mode=mode), st.integers(0, 19))
        def run(case, pick):
            if pick < 16:
                target.use_real_ids(case, pick)
            if send(case) in (200, 201, 202, 204, 409):
                spoil_each_field_once(case)

        try:
            run()
        except Unsatisfiable:
            statuses["nothing to get wrong"] += 1

    operations = [r.ok() for r in schemathesis.openapi.from_dict(document).get_all_operations()]
    if only := os.environ.get("FUZZ_ONLY"):
        operations = [each for each in operations if re.search(only, each.label)]
    elif "FUZZ_EXAMPLES" not in os.environ:
        operations = random.Random(SEED).sample(operations, QUICK_SAMPLE)
    for operation in operations:
        for mode in schemathesis.GenerationMode:
            try:
                fuzz(operation, mode)
            except schemathesis.core.control.SkipTest:
                statuses["nothing to get wrong"] += 1

    print(f"{len(operations)} operations: {dict(statuses)}")  # noqa: T201
    assert not faults, "\n".join(f"{where}: {what}" for where, what in faults.items())
    assert {200, 400} <= set(statuses)
