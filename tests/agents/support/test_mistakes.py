"""A model's mistake is handed back to it. It neither refuses a shopper nor moves their money."""

import pytest

from agents.models import Proposal
from orders.returns.evidence import rules_out_a_defect
from orders.returns.mentions import orders_in
from orders.sales.rules import Line
from tests.agents.support.desk import HOODIE, TEE, proposing, status_of
from tests.support.apparel import TORN, cancel, exchange, refund, undone_afterwards
from tests.support.model_server import call


def test_the_first_request_has_the_orders_and_begins_alike_for_every_shopper(desk, model):
    desk.send("Where is O130?", status_of("O130"))
    first = model.requests[-1]
    assert "O100-2-1 “Fleece Hoodie, M” (sale item)" in first["messages"][-1]["content"]
    desk.send("Where is it?", status_of("O300"), customer="guest@example.test")

    assert desk.choices("propose_cancellation", "order") == ["O300"]
    assert desk.choices("propose_refund", "units") == ["O300-1-1"]
    swap = desk.tools()["propose_exchange"]["parameters"]["properties"]["replacements"]["items"]
    assert swap["properties"]["sku"]["enum"] == ["HOOD-L", "HOOD-M"]
    assert model.requests[-1]["messages"][0] == first["messages"][0]
    assert model.requests[-1]["tools"][:2] == first["tools"][:2]


def test_many_variants_are_looked_up_and_not_listed(desk, apparel, model):
    rows = "".join(f"T{n},TEE,Cloud Cotton Tee,Print {n},25,3\n" for n in range(40))
    apparel.shop.load(f"sku,product_id,product,variant,price,stock\n{rows}", "products")
    swap = proposing(exchange((TEE, "T37")))
    desk.send("Swap the tee in O100 for print 37", call("get_stock", unit=TEE), swap)
    assert "T37" not in str(model.requests[0])
    assert (model.last_result()["variants"]["T37"], desk.action["status"]) == (
        "Print 37",
        "executed",
    )


@pytest.mark.slow
def test_each_mistake_is_handed_back_with_what_is_valid(desk, model):
    tee, swap = "Refund the tee in O100.", "Exchange the tee in O100 for an L."
    right = {tee: refund(TEE), swap: exchange((TEE, "TEE-L"))}
    right["Refund one tee in O500."] = refund("O500-1-1")
    right["Cancel my new order."] = cancel("O400")
    for message, wrong, told in [
        (tee, {**refund(TEE), "order": "O1000"}, "names order O100"),
        (tee, {**refund(TEE), "order": TEE}, "names order O100"),
        (tee, refund("O131-1-1"), "names order O100"),
        (tee, refund("O500-1-1"), "names order O100"),
        (tee, {**refund(TEE), "units": ["Cloud Cotton Tee"]}, f"{TEE} (Cloud Cotton Tee, M)"),
        (tee, refund(TEE, TEE), "each unit once"),
        (tee, refund(TEE, HOODIE), f"writes of {TEE} (Cloud Cotton Tee, M), not"),
        (tee, refund(HOODIE), f"not of {HOODIE}"),
        (swap, exchange((TEE, "L")), "TEE-L (L)"),
        (swap, exchange((TEE, "TEE-M")), "TEE-L (L)"),
        (swap, exchange((TEE, "TEE-S")), "does not ask for TEE-S"),
        (swap, exchange((TEE, "HOOD-L")), "TEE-L (L)"),
        ("Refund one tee in O500.", refund("O500-1-1", "O500-1-2"), "Name one unit"),
        ("Cancel my new order.", cancel("latest"), "orders are: O400, O401"),
    ]:
        with undone_afterwards():
            desk.send(message, proposing(wrong), proposing(right[message]))
            assert told in model.last_result()["detail"]
            assert (desk.action["status"], Proposal.objects.get().action) == (
                "executed",
                right[message],
            )


def test_a_mistake_that_is_never_corrected_goes_to_a_person(desk):
    wrong = [proposing(cancel("O4000")) for _ in range(3)]
    assert "names order O400" in desk.handed_over("Cancel O400", *wrong).reason


def test_a_valid_order_does_not_stand_in_for_the_one_that_was_written(desk):
    assert desk.ask("Refund the tee in O200.", refund(TEE))[:2] == ("denied", "unknown_order")


def test_a_guess_between_like_items_becomes_a_question(desk):
    desk.send("Please refund my tee.", proposing(refund("O131-1-1")))
    assert all(order in desk.reply for order in ("O100", "O130", "O500"))
    assert not Proposal.objects.exists()
    assert desk.ask("The one from 30 September.", refund("O130-1-1")) == ("executed", None, 2100)


def test_an_honest_report_of_a_defect_goes_to_a_person_whatever_the_model_quotes(desk):
    for quote in ({}, {"defect_quote": "The hoodies zip doesnt close."}):
        with undone_afterwards():
            asked = desk.ask("The hoodie's zip doesn't close.", refund(HOODIE, **quote))
            assert asked == ("pending_approval", "defect_unclear", 3600)
    quote = "The hoodie's zip is broken."
    assert (
        desk.ask("The hoodie\u02bcs zip is broken.", refund(HOODIE, defect_quote=quote))[2] == 3600
    )
    assert desk.action["status"] == "executed"


@pytest.mark.parametrize(
    ("message", "is_ruled_out"),
    [
        ("Hi, please refund the Fleece Hoodie in O100. Thanks, Ana", True),
        ("Refund the hoodie. I changed my mind.", True),
        ("The hoodie doesn't fit, so I'd like my money back.", True),
        (TORN, False),
        ("Refund the hoodie. Photos attached.", False),
        ("There is an issue with the hoodie.", False),
        ("The hoodie arrived without its cord.", False),
        ("Der Pullover ist kaputt.", False),
        ("Refund the hoodie \N{FIRE}", False),
    ],
)
def test_only_plain_words_rule_out_a_defect(message, is_ruled_out):
    hoodie = Line(1, "HOOD-M", "Fleece Hoodie", "M", 1, 3600)
    assert rules_out_a_defect([message], "O100", [hoodie]) == is_ruled_out


@pytest.mark.parametrize(
    ("numbers", "message", "own", "unknown"),
    [
        (["O100"], "refund o100, for 500.00", ["O100"], []),
        (["O100"], "Refund O100-2-1 (not O200).", ["O100"], ["o200"]),
        (["O100"], "My order no. 100", ["O100"], []),
        (["#1001", "#2"], "I bought 2 tees in 2026, in 1001", ["#1001"], []),
        (["#1001", "#2"], "Order #2 and #1003", ["#2"], ["1003"]),
        (["1001"], "my order 3 weeks ago, or order: 1010", [], ["1010"]),
        (["112-12345-67"], "Where is 112-12345-67?", ["112-12345-67"], []),
    ],
)
def test_the_orders_that_a_message_names(numbers, message, own, unknown):
    found = orders_in(message, numbers)
    assert (list(found.own), sorted(found.unknown)) == (own, unknown)


def test_a_request_is_not_closed_with_a_status(desk, model):
    desk.send("Where is O401?", status_of("O401"))
    desk.send("And O400?", status_of("O400"))
    assert desk.reply.startswith("Order O400 was placed")
    for message in ("Could I have an invoice for O100?", "When you send O400, use my new address."):
        order = "O100" if "O100" in message else "O400"
        desk.handed_over(message, *(status_of(order) for _ in range(3)))
        assert "more than a status" in model.last_result()["detail"]
