"""The main job on a year of a real retailer's sales: UCI's Online Retail (Chen, 2015)."""

import os
from datetime import date
from pathlib import Path

import pytest

from agents.models import Receipt
from orders.metrics.queries import repeat_rate
from orders.models import Customer, CustomerTag, Order
from tests.support.shop import ROOT, TAG, Shop, command

pytestmark = pytest.mark.slow

DATA = Path(os.environ.get("COUNTERFOIL_TEST_DATA", ROOT.parent / "shared/data"))
ONLINE_RETAIL = DATA / "online_retail.csv.gz"


@pytest.mark.skipif(
    not ONLINE_RETAIL.exists(), reason="Set COUNTERFOIL_TEST_DATA to a folder with the data set."
)
def test_online_retail_needs_no_mapping_and_gives_its_reference_figures(transactional_db):
    shop = Shop.create("gifts", stores=["uk"], currency="GBP")
    _, report = command("import_orders", ONLINE_RETAIL, "--tenant", "gifts")
    assert (report["rows"], report["accepted"]) == (541_909, 541_909)
    assert (report["orders_created"], report["totals_minor"]) == (25_900, {"GBP": 974_774_793})

    with shop.scope():
        assert Order.objects.filter(is_credit_note=True).count() == 3_838
        assert Order.objects.filter(customer=None).count() == 3_710
        assert Customer.objects.count() == 4_372
        for as_of, window, expected in [
            (date(2011, 12, 9), 30, (779, 4_086)),
            (date(2011, 12, 9), 90, (1_534, 3_370)),
            (date(2011, 6, 30), 30, (533, 2_718)),
            (date(2011, 6, 30), 90, (1_054, 2_150)),
        ]:
            rate = repeat_rate(shop.store("uk"), as_of, window)
            assert (rate.numerator, rate.denominator) == expected

        rate = repeat_rate(shop.store("uk"))
        assert (rate.numerator, rate.denominator, rate.not_yet_observed) == (779, 4_086, 253)

        snapshot = shop.snapshot(as_of=None, store="uk", require_consent=False)
        assert snapshot.count == 1_261
        assert snapshot.excluded["unknown_purchase"] == 33
        assert snapshot.excluded["outside_window"] == 3_078

        assert shop.execute(snapshot, TAG).status == "committed"
        assert Receipt.objects.filter(status="committed").count() == 1_261
        assert CustomerTag.objects.count() == 1_261
