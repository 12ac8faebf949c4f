import os
from contextlib import closing
from itertools import count

import pytest

from tenants.accounts.models import Store
from tenants.base.forking import computed_ahead


def test_results_come_in_order_from_another_process_until_there_is_none():
    results = list(computed_ahead(lambda n: (n, os.getpid()) if n < 3 else None, count().__next__))
    assert [n for n, _ in results] == [0, 1, 2]
    assert os.getpid() not in {pid for _, pid in results}


def test_no_child_is_left_when_the_caller_stops_early():
    with closing(computed_ahead(lambda _: os.getpid(), int)) as results:
        child = next(results)
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)


def test_a_failure_in_the_child_is_raised_with_its_cause():
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        list(computed_ahead(lambda n: 1 / n, int))


def test_a_child_that_dies_is_not_taken_for_the_end():
    with pytest.raises(EOFError):
        list(computed_ahead(lambda _: os._exit(1), int))


def test_the_child_cannot_disturb_the_database_connection(shop):
    with pytest.raises(RuntimeError, match="must not use its parent's database"):
        list(computed_ahead(lambda _: Store.objects.count(), int))
    assert Store.objects.count() == 2
