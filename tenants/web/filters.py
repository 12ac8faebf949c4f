"""Template filters, available everywhere without a `load`."""

from datetime import timedelta

from django import template
from django.db import models
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from tenants.base.money import format_money

register = template.Library()

_TONES = {
    "good": "passed better finished accepted connected current "
    "done completed committed approved replayed yes active paid executed resolved sent",
    "busy": "waiting queued running sending replaying reverting",
    "warn": "behind "
    "paused pending open held draft unknown partly_failed needs_clarification abstained "
    "pending_approval escalated",
    "bad": "worse harm_done stopped denied failed no refused incomplete budget_exhausted",
}
_TONE_OF = {status: tone for tone, statuses in _TONES.items() for status in statuses.split()}
# Pages say these in place of the codes that the API and the commands use.
_PLAIN_WORDS = {
    "committed": "done",
    "model": "AI model",
    "replayed": "imported",
    "replaying": "importing",
    "stale": "out of date",
    "stale_snapshot": "its list is out of date",
    "superseded": "listed again",
    "write_stop": "emergency stop",
}


@register.filter
def money(minor: int | None, currency: str) -> str:
    return "unlimited" if minor is None else format_money(minor, currency)


@register.filter
def words(code: object) -> str:
    return _PLAIN_WORDS.get(str(code), str(code).replace("_", " "))


@register.filter
def percent(share: float) -> str:
    return f"{share:.1%}"


@register.filter
def badge(status: str) -> SafeString:
    tone = _TONE_OF.get(status, "plain")
    return format_html('<span class="cf-badge cf-{}">{}</span>', tone, words(status))


@register.filter
def page_url(record: models.Model, page: str = "change") -> str:
    """The address of a record's page in the current tenant's site."""
    return reverse(
        f"tenant:{record._meta.app_label}_{record._meta.model_name}_{page}", args=[record.pk]
    )


@register.filter
def hours(span: timedelta) -> str:
    count = round(span / timedelta(hours=1), 2)
    return f"{count:g} hour{'s' * (count != 1)}"
