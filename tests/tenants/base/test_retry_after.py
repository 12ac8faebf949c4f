from datetime import UTC, datetime

import pytest

from tenants.base.outbound import retry_after


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        (" 120 ", 120),
        ("2.5", 2.5),
        ("Tue, 01 Sep 2026 09:00:30 GMT", 30),
        ("Tue Sep  1 09:00:30 2026", 30),
        ("Tue, 01 Sep 2026 08:00:00 GMT", 0),
        ("Fri, 31 Dec 9999 23:59:59 GMT", 3600),
        ("9" * 5000, 3600),
        *((nonsense, 0) for nonsense in ("", "soon", "-5", "nan", "inf", "²", "1, 2")),
    ],
    ids=lambda value: str(value)[:30],
)
def test_retry_after_is_between_nothing_and_an_hour(value, seconds, time_machine):
    time_machine.move_to(datetime(2026, 9, 1, 9, tzinfo=UTC), tick=False)
    assert retry_after({"retry-after": value}) == seconds
