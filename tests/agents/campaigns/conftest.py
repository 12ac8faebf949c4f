from datetime import UTC, datetime, timedelta

import pytest

from tests.support.connections import receiver
from tests.support.shop import Shop

__all__ = ["receiver"]


@pytest.fixture
def shop(db, time_machine):
    """On Tuesday 1 September 2026, with an offer budget of 10,000.00."""
    time_machine.move_to(datetime(2026, 9, 1, 12, tzinfo=UTC))
    shop = Shop.create("acme", offer_budget="10000")
    with shop.scope():
        yield shop


@pytest.fixture
def wait(time_machine):
    return lambda days=0, **more: time_machine.shift(timedelta(days, **more))
