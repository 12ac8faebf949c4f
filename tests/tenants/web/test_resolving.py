import pytest
from django.core.exceptions import ImproperlyConfigured
from django.urls import path, resolve, reverse

from tenants.web.problems import no_such_route
from tenants.web.resolving import IndexedResolver


def test_a_route_resolves_and_reverses_under_its_namespace():
    match = resolve(reverse("api:execution-detail", args=["7"]))
    assert (match.view_name, match.kwargs) == ("api:execution-detail", {"pk": "7"})


@pytest.mark.parametrize("route", ["", "nothing/", "executions/7/nothing/"])
def test_an_unknown_route_falls_through(route):
    assert resolve(f"/api/v1/{route}").func.__wrapped__ is no_such_route


def test_a_route_that_could_never_be_found_is_refused():
    with pytest.raises(ImproperlyConfigured):
        IndexedResolver("api/", [path("<name>/", no_such_route)], "api")
