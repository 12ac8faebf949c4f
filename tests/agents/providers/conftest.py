import pytest

from agents.providers.config import ADDRESSES


@pytest.fixture(params=ADDRESSES)
def provider(request, model, settings):
    """The same server, reached as each provider in turn."""
    settings.MODEL_PROVIDER = request.param
    settings.MODEL_SETTINGS = model.environment(request.param)
    return model
