import pytest

from tests.support.apparel import RETURNS_DAY, Apparel


@pytest.fixture
def apparel(shop, settings):
    settings.SUPPORT_TODAY = RETURNS_DAY
    return Apparel(shop)
