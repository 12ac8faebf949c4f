"""Finds a route by its first segment. Django would try every route in turn."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.urls import Resolver404, ResolverMatch, URLPattern, URLResolver
from django.urls.resolvers import RoutePattern

_FIRST_SEGMENT = re.compile(r"\^?([\w-]+)/")


class IndexedResolver(URLResolver):
    """Takes the place of `path(prefix, include((routes, namespace)))`."""

    def __init__(
        self, prefix: str, routes: Iterable[URLPattern | URLResolver], namespace: str
    ) -> None:
        super().__init__(RoutePattern(prefix), list(routes), None, namespace, namespace)
        groups = defaultdict(list)
        for route in self.url_patterns:
            if not (start := _FIRST_SEGMENT.match(str(route.pattern))):
                raise ImproperlyConfigured(f"{route.pattern} must begin with a fixed segment.")
            groups[start[1]].append(route)
        self._prefix = prefix
        self._groups = {
            segment: URLResolver(self.pattern, group, None, namespace, namespace)
            for segment, group in groups.items()
        }

    def resolve(self, path: Any) -> ResolverMatch:
        if group := self._groups.get(str(path).removeprefix(self._prefix).partition("/")[0]):
            return group.resolve(path)
        raise Resolver404({"path": path})
