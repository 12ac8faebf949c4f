from functools import cache
from typing import Any

from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.views import SpectacularAPIView


class GeneratedOnce(SchemaGenerator):
    """Caches the schema, because anyone may ask for it and it is expensive to generate."""

    def get_schema(self, request: Any = None, public: bool = False) -> Any:
        return _schema()


@cache
def _schema() -> Any:
    return SchemaGenerator().get_schema(public=True)


class SchemaView(SpectacularAPIView):
    generator_class = GeneratedOnce

    def get_format_suffix(self, **kwargs: Any) -> str | None:
        """Accepts `?format=json`, which the API's own routes do not take."""
        return self.request.GET.get("format")
