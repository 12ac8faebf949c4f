"""The first reading of a history that is longer than one page."""

import pytest

from orders.connectors.shopify import bulk, feeds
from orders.models import Order, OrderLine, Product
from orders.sync import engine, polling
from orders.sync.queries import live_syncs
from tenants.base.refusals import Refusal
from tenants.models import Job
from tests.orders.connectors.shopify.helpers import SHIRT, SOCKS, days_ago, sync, tick
from tests.support.shop import work
from tests.support.shopify.state import stamp


@pytest.fixture(autouse=True)
def history(connection, fake, mira, monkeypatch):
    """Five orders. The first is longer than a chunk, and has more lines than come with a page."""
    monkeypatch.setattr(feeds.Orders, "page_size", 2)
    monkeypatch.setattr(bulk, "CHUNK_BYTES", 2500)
    monkeypatch.setattr(bulk, "POLL_SECONDS", 0.01)
    fake.add_order("#1", mira, [(f"T{n}", "Fil à coudre\u2028", 1, "1.00") for n in range(12)])
    for number in range(2, 6):
        fake.add_order(f"#{number}", mira, [SHIRT, SOCKS])
    for order in fake.orders:
        order["updatedAt"] = stamp(days_ago(1))


def is_whole():
    return (Order.objects.count(), OrderLine.objects.count()) == (5, 20)


def test_it_gives_the_rows_that_paging_gives(shop, fake, monkeypatch):
    monkeypatch.setattr(feeds.Products, "page_size", 1)
    for name in ("Shirt", "Sock"):
        fake.add_product(name, [(f"{name}{n}", str(n), "1.00", 1) for n in range(2)])
    fake.refund(fake.edit(fake.orders[1], remove=[1]), "12.50")
    sync(shop)
    assert (is_whole(), Product.objects.count(), fake.calls.count("ReadOrders")) == (True, 4, 1)
    assert (len(fake.bulk.operations), max(fake.bulk.bytes_sent)) == (2, 2500)

    fake.bulk.is_refused = True
    again = sync(shop, from_start=True)
    assert (again["orders"], again["products"]) == ((0, 0, 20), (0, 0, 4))


def test_a_worker_does_not_wait_for_it_and_later_changes_follow(fake):
    fake.bulk.endings = ["RUNNING"]
    tick()
    work()
    assert (live_syncs().get().status, Order.objects.count()) == ("running", 0)

    fake.refund(fake.orders[1], "70.00")
    del fake.orders[2]
    fake.bulk.operations[0]["status"] = "COMPLETED"
    work()
    assert (is_whole(), len(fake.bulk.operations)) == (True, 1)
    assert not Job.objects.filter(task=engine.SYNC_JOB.task).exists()
    tick(minutes=10)
    assert {order.number for order in Order.objects.filter(is_purchase=False)} == {"#2", "#3"}


def test_it_is_started_once_though_the_reply_is_lost(shop, fake):
    fake.upset("StartBulk", "lose_reply")
    with pytest.raises(Refusal, match="no_reply"):
        sync(shop)
    sync(shop)
    assert (is_whole(), len(fake.bulk.operations)) == (True, 1)


@pytest.mark.slow
@pytest.mark.parametrize("saves", [3, 5])
def test_a_worker_that_dies_goes_on_with_the_same_operation(shop, fake, monkeypatch, saves):
    """The third save comes just before the operation starts, and later ones follow its chunks."""
    monkeypatch.setattr(polling, "RECORDS_AN_IMPORT", 1)
    save, left = engine._save_progress, iter(range(saves, -1, -1))
    with monkeypatch.context() as patch:
        patch.setattr(engine, "_save_progress", lambda *args: 1 / next(left) and save(*args))
        with pytest.raises(ZeroDivisionError):
            sync(shop)
    sync(shop)
    assert (is_whole(), len(fake.bulk.operations)) == (True, 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("trouble", "operations", "is_paged"),
    [
        ({"endings": ["FAILED"]}, 2, False),
        ({"endings": ["EXPIRED", "CANCELED"]}, 2, True),
        ({"download_statuses": [None, None, None, 400]}, 2, False),
        ({"download_statuses": [None, 503, 503]}, 1, False),
        ({"download_statuses": [503] * 20}, 1, True),
        ({"honours_ranges": False}, 1, False),
        ({"groups_objects": False}, 1, True),
    ],
)
def test_the_history_arrives_whatever_goes_wrong(shop, fake, trouble, operations, is_paged):
    vars(fake.bulk).update(trouble)
    sync(shop)
    assert (is_whole(), len(fake.bulk.operations)) == (True, operations)
    assert (fake.calls.count("ReadOrders") > 2) == is_paged
