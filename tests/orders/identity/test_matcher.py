"""The matcher alone, on the model-labelled cases in fixtures/ and on invented shops."""

import csv
import random
from itertools import combinations, islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.shoppers import Shoppers
from orders.identity.matching import normalise
from orders.identity.matching.blocking import pairs_to_compare
from orders.identity.matching.matcher import suggest
from orders.identity.matching.population import Population
from orders.identity.rules import Level, Record
from tests.support.shop import FIXTURES

with (FIXTURES / "identity_customers.csv").open(encoding="utf-8") as file:
    CASES = list(csv.DictReader(file))


def record(number, row):
    name = row.get("name") or f"{row.get('first_name', '')} {row.get('last_name', '')}"
    details = {field: row.get(field, "") for field in Record._fields[2:]}
    return Record(number, 1, **{**details, "name": name})


def invented(count, seed=5):
    return list(islice(Shoppers(seed).rows(), count))


@pytest.fixture(scope="module")
def crowd():
    return invented(4000)


@pytest.mark.parametrize("others", [0, 4000])
def test_the_cases_come_out_as_labelled_alone_and_in_a_crowd(crowd, others):
    rows = CASES + [row for *_, row in crowd[:others]]
    found = [s for s in suggest(map(record, range(len(rows)), rows)) if s.left_id < len(CASES)]

    def named(pairs):
        return {(rows[a]["customer_id"], rows[b].get("customer_id")) for a, b, *_ in pairs}

    def sharing(label):
        pairs = combinations(range(len(CASES)), 2)
        return named((a, b) for a, b in pairs if CASES[a][label] == CASES[b][label] != "")

    matches, households = ([s for s in found if s.household is flag] for flag in (False, True))
    assert named(matches) == sharing("person")
    assert named(households) == sharing("home")
    assert max(s.score for s in households) < min(s.score for s in matches)


def test_an_invented_shop_is_matched_well_and_in_any_order(crowd):
    records = [record(n, row) for n, (*_, row) in enumerate(crowd)]
    true = {
        (a, b)
        for a in range(len(crowd))
        for b in range(a + 1, min(a + 4, len(crowd)))
        if crowd[a][0] == crowd[b][0]
    }
    found = {s[:2] for s in suggest(records) if not s.household}

    assert len(found & true) / len(found) > 0.98
    assert len(found & true) / len(true) > 0.9

    random.Random(1).shuffle(records)
    again = {
        tuple(sorted(records[at].id for at in s[:2]))
        for s in suggest(r._replace(id=at) for at, r in enumerate(records))
        if not s.household
    }
    assert len(found ^ again) < len(found) / 100


def test_a_value_that_everyone_has_makes_no_pairs_to_compare():
    same = Record(0, 1, "till@shop.example", "5552013344", "Ann Lee", "1 High St", "", "Ely", "7")
    people = Population(same._replace(id=n) for n in range(3000))

    assert len(pairs_to_compare(people, lambda: None)) == 0


def test_a_common_name_weighs_less_than_a_rare_one():
    names = ["Ilse Marsh"] * 2 + ["Ilse Quarrie"] * 2 + [f"A{n}x Marsh" for n in range(150)]
    records = [Record(n, 1, f"p{n // 2}@x.example", name=name) for n, name in enumerate(names)]
    surname = {s.left_id: s.findings[3].weight for s in suggest(records)}

    assert surname[0] < surname[2] - 3


def test_one_persons_address_is_trusted_in_any_number_of_stores():
    found = list(suggest(Record(n, n, "ann@x.example") for n in range(8)))

    assert len(found) == 28
    assert {s.findings[0].level for s in found} == {Level.SAME}


def test_a_record_with_no_name_does_not_join_two_people():
    ann, tom = (
        Record(1, 1, "a@x.example", name="Ann Marsh"),
        Record(2, 1, "", "5552013344", "Tom Roe"),
    )
    found = suggest([ann, tom, Record(3, 1, ann.email, tom.phone)])

    assert [s[:2] for s in found] == [(1, 3), (2, 3)]


def test_numbered_names_and_streets_are_not_typos():
    records = [
        Record(n, name=f"Member{n} Family{n}", address=f"1 W {n}th St") for n in range(4, 20)
    ]

    assert list(suggest(records)) == []


def test_numbers_handed_out_in_a_row_are_not_typos():
    records = [Record(n, 1, f"u{n}@x.example", f"+1555201{n:04}", "Ann Smith") for n in range(20)]

    assert list(suggest(records)) == []


@pytest.mark.parametrize(
    ("read", "one", "other"),
    [
        (normalise.email, "A.B+x@GoogleMail.com", "ab@gmail.com"),
        (normalise.phone, "+4520123457", "20 12 34 57"),
        (normalise.phone, "1 (415) 555-0132 x9", "+14155550132"),
        (normalise.name, "Mrs. Siobhán O’Neill", "oneill, siobhan"),
        (normalise.name, "Łukasz Straße", "lukasz strasse"),
        (normalise.postcode, "02134-1001", "2134"),
        (lambda text: normalise.address(text, ""), "Hauptstraße 5", "5 Haupt Str."),
        (lambda text: normalise.address(text, ""), "Flat 2, 14 W 5th St", "14 West 5th Street #2"),
    ],
)
def test_spellings_of_one_value_are_made_the_same(read, one, other):
    assert read(one) == read(other) != read("")


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(*[st.text("aé李 ,.@+#-01ß\u0301", max_size=9)] * 8), max_size=6))
def test_any_text_can_be_compared(rows):
    every_pair = list(combinations(range(len(rows)), 2))
    found = list(suggest([Record(n, 1, *row) for n, row in enumerate(rows)], every_pair))

    assert [s[:2] for s in found] == every_pair
    assert all(0 <= s.score <= 1 for s in found)
