from datetime import UTC, datetime

import pytest

from tests.support.shop import CASE_DAY


@pytest.fixture(autouse=True)
def move_to(time_machine):
    def move(day):
        time_machine.move_to(datetime(day.year, day.month, day.day, 12, tzinfo=UTC))

    move(CASE_DAY)
    return move
