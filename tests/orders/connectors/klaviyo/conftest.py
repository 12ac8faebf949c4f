import pytest

from tests.support.klaviyo import connect_klaviyo, klaviyo

__all__ = ["klaviyo"]


@pytest.fixture
def connection(shop, klaviyo):
    return connect_klaviyo(shop, klaviyo)
