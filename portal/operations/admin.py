from datetime import timedelta

from django.http import HttpResponseBase

from portal.operations.readiness import OK, checks
from portal.operations.vitals import vitals
from tenants.web.pages import render_page
from tenants.web.registry import SiteRequest
from tenants.web.sites import staff_site

_UNITS = (("d", 86_400), ("h", 3_600), ("min", 60))


@staff_site.page("operations/", "operations")
def operations(request: SiteRequest) -> HttpResponseBase:
    rows = sorted(vitals(), key=lambda row: -len(row.concerns))
    context = {
        "title": "Operations",
        "checks": [(name, state, state == OK) for name, state in checks().items()],
        "rows": [
            (row, _briefly(row.queue_age if row.waiting else None), _briefly(row.sync_lag))
            for row in rows
        ],
    }
    return render_page(request, "portal/operations.html", context)


def _briefly(span: timedelta | None) -> str:
    if span is None:
        return ""
    seconds = int(span.total_seconds())
    unit, size = next((pair for pair in _UNITS if seconds >= 2 * pair[1]), ("s", 1))
    return f"{seconds // size} {unit}"
