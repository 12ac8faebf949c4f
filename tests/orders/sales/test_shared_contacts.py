"""A till's e-mail address or a placeholder phone may stand in thousands of records."""

from dataclasses import dataclass

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orders.imports import pipeline
from orders.models import Customer
from orders.sales.contact_index import ContactIndex
from orders.sales.rules import Contact
from tests.orders.imports.helpers import outcome, table

contacts = st.builds(Contact, *[st.sampled_from(["", "", "a", "b"])] * 3)


@dataclass(eq=False)
class Record:
    seniority: int
    contact: Contact


def by_looking_at_each(records, contact):
    for at, value in enumerate(contact):
        for record in records:
            stronger = zip(contact[:at], record.contact[:at], strict=True)
            differs = any(ours and theirs and ours != theirs for ours, theirs in stronger)
            if value and record.contact[at] == value and not differs:
                return record
    return None


@settings(max_examples=300)
@given(st.lists(contacts, max_size=8), contacts, st.randoms(use_true_random=False))
def test_the_index_finds_what_looking_at_each_record_would(stored, contact, chance):
    records = [Record(age, contact) for age, contact in enumerate(stored)]
    index = ContactIndex()
    for record in chance.sample(records, len(records)):
        index.add(record, record.contact)
    if records:
        gone = records.pop(chance.randrange(len(records)))
        index.remove(gone, gone.contact)

    assert index.find(contact) is by_looking_at_each(records, contact)


@pytest.mark.parametrize("kind", ["customers", "orders"])
@pytest.mark.parametrize(
    "contact", ["c{n},till@example.test,", "c{n},,+15550100000", ",c{n}@example.test,+15550100000"]
)
def test_a_batch_does_not_read_everyone_who_shares_a_value(shop, monkeypatch, kind, contact):
    filed, add = [], ContactIndex.add
    monkeypatch.setattr(ContactIndex, "add", lambda *args: filed.append(add(*args)))
    monkeypatch.setattr(pipeline, "BATCH_ROWS", 10)
    head = "customer_id,email,phone"
    if kind == "orders":
        head, contact = f"{head},order_id,placed_at,total", contact + ",{n},2026-07-01,1.00"

    source = shop.load(table(head, *(contact.format(n=n) for n in range(60))), kind)

    assert source.customers_created == len(filed) == 60


def test_an_id_still_joins_the_one_sharer_who_has_none(shop):
    header = "customer_id,email,phone"
    shop.load(
        table(header, "c1,a@example.test,+15550100000", ",b@example.test,+15550100000"), "customers"
    )

    source = shop.load(table(header, "c2,,+15550100000", "c3,,+15550100000"), "customers")

    assert outcome(source) == {"accepted": 1, "updated": 1}
    assert dict(Customer.objects.values_list("external_id", "email")) == {
        "c1": "a@example.test",
        "c2": "b@example.test",
        "c3": "",
    }
