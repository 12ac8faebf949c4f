from functools import cache
from typing import Any

from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.views import SpectacularAPIView


class GeneratedOnce(SchemaGenerator):
    """Anyone may ask for the schema, and working it out is the dearest thing they could ask."""

    def get_schema(self, request: Any = None, public: bool = False) -> Any:
        return _schema()


@cache
def _schema() -> Any:
    return SchemaGenerator().get_schema(public=True)


class SchemaView(SpectacularAPIView):
    generator_class = GeneratedOnce

    def get_format_suffix(self, **kwargs: Any) -> str | None:
        """`?format=json`, which the API's own routes do not take."""
        return self.request.GET.get("format")
