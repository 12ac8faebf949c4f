"""The base of every list and record page. Nothing is edited in place: services change it."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NamedTuple

from django.contrib import admin
from django.core.exceptions import ValidationError
from django.db import models
from django.http import Http404, HttpResponseBase
from django.urls import path, reverse
from unfold.admin import ModelAdmin
from unfold.paginator import InfinitePaginator

from tenants.web import registry
from tenants.web.filters import badge, words
from tenants.web.pages import ANYONE, Access, View, guarded, render_page
from tenants.web.registry import Link, Panel, SiteRequest
from tenants.web.sites import Site


def page(access: Access, *, of: type[models.Model] | bool = True) -> Callable[[View], View]:
    """Makes a method a page named after it. `of` is its record: this model, another, or none."""

    def mark(method: View) -> View:
        method.page_of = (access, of)  # type: ignore[attr-defined]
        return method

    return mark


class Page(NamedTuple):
    name: str
    view: View
    access: Access
    of: type[models.Model] | bool  # as for `page`


class StatusFilter(admin.ChoicesFieldListFilter):
    """Names each status as its badge does."""

    def choices(self, changelist: Any) -> Any:
        plain = {label: words(code).capitalize() for code, label in self.field.flatchoices}
        for choice in super().choices(changelist):
            yield {**choice, "display": plain.get(choice["display"], choice["display"])}


admin.FieldListFilter.register(
    lambda field: field.name == "status" and bool(field.choices), StatusFilter, take_priority=True
)


class RecordAdmin(ModelAdmin):
    access: ClassVar[Access] = ANYONE
    title = ""  # of a list that has no tab, if not the model's plural
    intro = ""
    when_empty = ""  # what to do next
    template = ""  # of the record's page; without one, rows are not links
    # Query parameters that other pages may link with, besides those of `list_filter`.
    list_lookups: tuple[str, ...] = ()

    list_before_template = "counterfoil/list_intro.html"
    list_per_page = 50
    # This paginator never counts the table.
    paginator = InfinitePaginator
    show_full_result_count = False
    sortable_by = ()  # Sorting by any column would read the whole table.
    show_facets = admin.ShowFacets.NEVER

    def __init__(self, model: type[models.Model], admin_site: Site) -> None:
        super().__init__(model, admin_site)
        self.url_prefix = f"{model._meta.app_label}_{model._meta.model_name}"
        if not self.template:
            self.list_display_links = None
        self.route = f"{model._meta.app_label}/{model._meta.model_name}/"
        admin_site.access[self.route] = self.access

    def list_links(self, request: SiteRequest) -> list[Link]:
        return []

    def list_context(self, request: SiteRequest) -> dict[str, Any]:
        """More values for `list_before_template`."""
        return {}

    def record_context(self, request: SiteRequest, record: Any) -> dict[str, Any]:
        """May include `links`, another `template`, and `refresh` and `refresh_seconds`."""
        return {}

    def url(self, name: str = "changelist", record: models.Model | None = None) -> str:
        args = [record.pk] if record else []
        return reverse(f"{self.admin_site.name}:{self.url_prefix}_{name}", args=args)

    def crumbs(self, record: models.Model | None = None) -> list[Link]:
        title = self.admin_site.menu.label_of(self.route) or self.title
        trail = [Link(title or str(self.opts.verbose_name_plural).capitalize(), self.url())]
        return [*trail, Link(str(record), self.url("change", record))] if record else trail

    @admin.display(description="status")
    def status_badge(self, record: Any) -> str:
        return badge(record.status)

    def pages(self) -> Iterator[Page]:
        for name in dir(type(self)):
            if marked := getattr(getattr(type(self), name), "page_of", None):
                yield Page(name, getattr(self, name), *marked)

    def get_urls(self) -> list[Any]:
        routes = [("", "changelist", guarded(self.changelist_view, self.access))]
        for name, view, access, of in self.pages():
            route = f"{name.replace('_', '-')}/"
            view = guarded(view, access, self._loader(of) if of else None)
            routes.append((f"<object_id>/{route}" if of else route, name, view))
        if self.template:
            view = guarded(self._record_page, self.access, self._loader(True))
            routes.append(("<object_id>/change/", "change", view))
        return [
            path(route, self.admin_site.admin_view(view), name=f"{self.url_prefix}_{name}")
            for route, name, view in routes
        ]

    def changelist_view(self, request: Any, extra_context: Any = None) -> Any:
        context = {"title": self.crumbs()[0].label, "links": self.list_links(request)}
        return super().changelist_view(request, context | self.list_context(request))

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        """Django allows any local field, which would let a viewer guess a code letter by letter."""
        name, _, rest = lookup.partition("__")
        filters = [getattr(listed, "parameter_name", listed) for listed in self.list_filter]
        is_listed = name in filters or name in self.list_lookups
        return is_listed and rest in ("", "exact", "id__exact", "isnull") and "\0" not in str(value)

    def has_view_permission(self, request: Any, obj: Any = None) -> bool:
        return self.access.allows(request)

    def has_add_permission(self, request: Any) -> bool:
        return False

    def has_change_permission(self, request: Any, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: Any, obj: Any = None) -> bool:
        return False

    def _loader(self, of: Any) -> Callable[[SiteRequest, str], models.Model]:
        def load(request: SiteRequest, object_id: str) -> models.Model:
            records = self.get_queryset(request) if of is True else of.objects.all()
            try:
                found: models.Model = records.get(pk=object_id)
            except (models.ObjectDoesNotExist, ValidationError, ValueError):
                raise Http404 from None
            return found

        return load

    def _record_page(self, request: SiteRequest, record: models.Model) -> HttpResponseBase:
        context = self.record_context(request, record)
        added = [item for extra in registry.extras[self.model] for item in extra(request, record)]
        links = [*(item for item in added if isinstance(item, Link)), *context.get("links", ())]
        return render_page(
            request,
            context.get("template", self.template),
            {
                "title": str(record),
                "record": record,
                "crumbs": self.crumbs(),
                **context,
                "links": links,
                "panels": [item for item in added if isinstance(item, Panel)],
            },
        )
