import pytest

from tenants.models import Store
from tests.agents.support.desk import Desk
from tests.support.apparel import RETURNS_DAY, Apparel


@pytest.fixture
def apparel(shop, settings):
    settings.SUPPORT_TODAY = RETURNS_DAY
    return Apparel(shop)


@pytest.fixture
def desk(apparel, model):
    Store.objects.update(auto_approve_up_to_minor=10000)
    return Desk(model)
