from functools import cache
from zoneinfo import available_timezones


@cache
def zone_names() -> tuple[str, ...]:
    """Sorted. They are cached because finding them opens every zone's file."""
    return tuple(sorted(available_timezones()))
