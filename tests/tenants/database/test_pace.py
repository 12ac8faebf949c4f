import pytest

from tenants.database import pace as paces
from tenants.database.pace import Pace


@pytest.fixture
def run(monkeypatch):
    """Runs one transaction on a clock of its own, and gives the size of the next."""
    clock = [0.0]
    monkeypatch.setattr(paces, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(paces, "_SECONDS", {"sqlite": 1, "postgresql": 1})

    def run(pace, seconds):
        with pace.timing(pace.size):
            clock[0] += seconds
        return pace.size

    return run


def test_quick_transactions_grow_step_by_step_up_to_the_most(run):
    pace = Pace(10, 200)
    assert [run(pace, 0.01) for _ in range(4)] == [30, 90, 200, 200]


def test_a_slow_transaction_is_followed_by_one_that_fits_the_time(run):
    pace = Pace(10, 200)
    assert [run(pace, seconds) for seconds in (0, 0, 2, 1, 100)] == [30, 90, 45, 45, 10]
