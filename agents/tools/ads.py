"""Each ad platform's latest report, beside what the store itself sold."""

from agents.tools.base import Result
from agents.tools.wording import UNKNOWN, page_of
from orders.ads.claims import DEFINITION, Claim
from orders.ads.comparison import compare, latest_of_each_platform
from orders.ads.models import AdReport
from orders.metrics.periods import Span
from tenants.accounts.models import Store
from tenants.base.money import format_money
from tenants.base.refusals import Refusal


def latest_reports(store: Store, days: Span) -> Result:
    """Among those that end in these days. A report with no period is in none."""
    ended = AdReport.objects.filter(store=store, last_day__range=days).select_related("store")
    if not (reports := latest_of_each_platform(ended)):
        raise Refusal("no_data", "No ad report for those days has been imported.")
    compared = compare(reports)
    obstacles = [reason.detail for each in compared.figures for reason in each.why_not_add]
    return {
        "summary": " ".join(map(_spend, reports)),
        "claims": list(map(_claim, compared.claims)),
        "cautions": list(dict.fromkeys([*obstacles * (len(reports) > 1), *compared.cautions])),
        "definition": DEFINITION,
        **page_of(reports[0]),
    }


def _spend(report: AdReport) -> str:
    return (
        f"{report.get_platform_display()} cost {format_money(report.spend_minor, report.currency)} "
        f"from {report.first_day} to {report.last_day}."
    )


def _claim(claim: Claim) -> Result:
    report, value = claim.report, claim.claimed_value_minor
    return {
        "platform": report.get_platform_display(),
        "clicks": report.clicks,
        "claimed_purchases": claim.claimed_purchases,
        "claimed_value": UNKNOWN if value is None else format_money(value, report.currency),
        "all_the_stores_purchases": claim.store_purchases,
        "their_value": format_money(claim.store_value_minor or 0, report.store.currency),
        "notes": claim.notes,
    }
