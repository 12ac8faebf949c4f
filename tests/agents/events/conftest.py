import pytest

from tests.agents.campaigns.conftest import shop, wait
from tests.support.connections import connect, receiver
from tests.support.shop import work

__all__ = ["receiver", "shop", "wait"]


@pytest.fixture
def heard(shop, receiver):
    """Runs the jobs, and returns the `data` of each event of a type that has arrived."""
    connect(shop, receiver, role="events")

    def heard(type):
        for _ in range(3):
            work()
        return [event["data"] for event in receiver.events if event["type"] == type]

    return heard
