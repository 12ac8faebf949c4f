import time

import pytest

from tests.support.signing_in import with_password


@pytest.fixture(autouse=True)
def _own_counts_and_a_still_clock(settings, tmp_path, time_machine):
    """Limits and codes go by periods of the clock, and none may end in the middle of a test."""
    settings.RATES_FOLDER = tmp_path / "limits"
    time_machine.move_to(time.time(), tick=False)


@pytest.fixture
def dana(shop):
    return with_password(shop.member("owner", email="dana@acme.test").user)
