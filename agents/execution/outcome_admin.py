"""The page where a person decides the outcomes that the reconciler could not resolve."""

from django import forms
from django.http import HttpResponseBase

from agents.ledger.queries import open_receipts, receipts_to_decide
from tenants.accounts.actors import Role
from tenants.web.pages import render_page
from tenants.web.registry import SiteRequest
from tenants.web.sites import tenant_site

_SHOWN = 200


class DecisionForm(forms.Form):
    decision = forms.ChoiceField(
        label="What did you find?",
        widget=forms.RadioSelect,
        choices=(
            ("happened", "It happened. Count it as done"),
            ("send_again", "It did not happen. Send it again"),
            ("did_not_happen", "It did not happen. Drop it, and release its budget"),
        ),
    )
    note = forms.CharField(max_length=300, required=False, help_text="Kept on the receipt.")


@tenant_site.page("unknown-outcomes/", "unknown_outcomes")
def unknown_outcomes(request: SiteRequest) -> HttpResponseBase:
    to_decide = receipts_to_decide().select_related("customer", "execution__proposal", "store")
    context = {
        "title": "Unknown outcomes",
        "receipts": to_decide.order_by("open_since")[:_SHOWN],
        "count": to_decide.count(),
        "being_looked_up": open_receipts().filter(status="unknown").exclude(due_at=None).count(),
        "may_decide": request.actor.has(Role.APPROVER),
    }
    return render_page(request, "agents/unknown_outcomes.html", context)
