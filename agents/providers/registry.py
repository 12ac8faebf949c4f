from django.utils.module_loading import import_string

from agents.harness.types import Model
from agents.providers.config import read_config

# Adapters are imported by name when needed, because each SDK takes about a second to import.
_ADAPTERS = {
    "openai": "agents.providers.responses.ResponsesModel",
    "openrouter": "agents.providers.chat.OpenRouterModel",
    "anthropic": "agents.providers.messages.MessagesModel",
    "compatible": "agents.providers.chat.ChatModel",
}


def configured_model() -> Model:
    """Refuses with `model_not_configured` or `missing_key`."""
    config = read_config()
    model: Model = import_string(_ADAPTERS[config.provider])(config)
    return model
