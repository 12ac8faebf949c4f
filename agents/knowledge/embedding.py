"""The embedding model of the `semantic` extra. It runs here; no document leaves the machine."""

import logging
import threading
from functools import cache
from importlib.util import find_spec
from typing import Any

from django.conf import settings

from tenants.base.refusals import Refusal

logger = logging.getLogger(__name__)

# The thresholds in `ranking` were chosen for this model.
MODEL = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384

_loading = threading.Lock()


def is_enabled() -> bool:
    return bool(settings.SEMANTIC_SEARCH) and find_spec("fastembed") is not None


def embed_passages(texts: list[str]) -> list[bytes]:
    """Downloads the model if need be, so it must not be called inside a transaction."""
    try:
        model = _model(may_download=True)
    except Exception as error:  # fastembed passes on the errors of several libraries.
        raise Refusal(
            "embedding_model_unavailable",
            f"{MODEL} could not be loaded ({type(error).__name__}). Let this machine reach "
            "Hugging Face, or set SEMANTIC_MODEL_PATH to a folder that holds the model.",
        ) from error
    return [vector.astype("<f4").tobytes() for vector in model.embed(texts, batch_size=16)]


def embed_query(query: str) -> Any | None:
    """None if the model is not on this machine: a search never waits for a download."""
    try:
        model = _model(may_download=False)
    except Exception as error:
        logger.warning("Searching by keyword alone. Run `index_documents` here: %s", error)
        return None
    return next(iter(model.embed([query])))


_loaded: list[Any] = []


def _model(*, may_download: bool) -> Any:
    if not _loaded:
        with _loading:
            model_class = _registered_class()
        _loaded[:] = [
            model_class(
                MODEL,
                cache_dir=str(settings.COUNTERFOIL_HOME / "models"),
                specific_model_path=settings.SEMANTIC_MODEL_PATH or None,
                local_files_only=not may_download,
                threads=2,
            )
        ]
    return _loaded[0]


@cache
def _registered_class() -> Any:
    import onnxruntime
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    onnxruntime.disable_telemetry_events()
    TextEmbedding.add_custom_model(
        MODEL, PoolingType.MEAN, normalization=True, sources=ModelSource(hf=MODEL), dim=DIMENSIONS
    )
    return TextEmbedding
