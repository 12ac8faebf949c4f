"""Writes a report as HTML. It is read as a viewer would read it, whoever asks.

So a contact detail or a code that someone typed into a campaign's name stays out of it too.
"""

from datetime import date
from pathlib import Path

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from orders.metrics.cohorts import CUSTOMERS_DEFINITION
from orders.metrics.order_value import ORDER_VALUE_DEFINITION
from orders.metrics.queries import DEFAULT_WINDOW_DAYS
from orders.metrics.revenue import REVENUE_DEFINITION
from orders.value.at_risk import AT_RISK_DEFINITION
from portal.reports.report import Report
from tenants.accounts.models import Store
from tenants.database.masking import masked

_STYLES = (
    "counterfoil/admin.css",
    "counterfoil/charts.css",
    "portal/report.css",
    "portal/paper.css",
)
_DEFINITIONS = {
    "Net revenue": REVENUE_DEFINITION,
    "Average order value": ORDER_VALUE_DEFINITION,
    "New and returning customers": CUSTOMERS_DEFINITION,
    "Repeat rate": (
        f"Of all the customers whose first purchase was at least {DEFAULT_WINDOW_DAYS} days before "
        f"the period's end, the share who purchased again within {DEFAULT_WINDOW_DAYS} days."
    ),
    "Revenue at risk": AT_RISK_DEFINITION,
    "Incremental revenue": (
        "What a campaign's recipients spent beyond a random holdout who got nothing, after "
        "discounts. It covers every send measured so far, and not this month alone. An interval "
        "is wider where several things are compared. If it crosses zero, the difference could be "
        "chance."
    ),
    "Spending": (
        "A code or a refund counts in the month in which it was approved. A code counts at its "
        "face value or allowance until it is used or voided. Ads are as their reports state."
    ),
}


class RenderedReport:
    def __init__(self, month: date, store: Store | None = None) -> None:
        with masked(True):
            self.report = Report(month, store and Store.objects.get(pk=store.pk))
            context = {"report": self.report, "definitions": _DEFINITIONS}
            self.body: SafeString = render_to_string("portal/report/body.html", context)

    def as_file(self) -> str:
        """One HTML document that loads nothing else."""
        styles = "".join(Path(str(finders.find(name))).read_text("utf-8") for name in _STYLES)
        context = {"report": self.report, "body": self.body, "styles": styles}
        return render_to_string("portal/report/file.html", context)
