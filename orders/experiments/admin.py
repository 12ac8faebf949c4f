from django import forms
from django.http import HttpResponseBase
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from orders.experiments import margin
from tenants.accounts.models import Store
from tenants.web.forms import FloatField
from tenants.web.pages import OWNER, done, form_page, posted
from tenants.web.registry import Link, SiteRequest
from tenants.web.sites import tenant_site


class MarginForm(forms.Form):
    percent = FloatField(
        label="Margin (%)",
        required=False,
        min_value=margin.LOWEST_PERCENT,
        max_value=margin.HIGHEST_PERCENT,
        help_text=margin.DEFINITION,
    )


@tenant_site.page("margin/<object_id>/", "tenants_store_margin", OWNER, of=Store)
def margin_page(request: SiteRequest, store: Store) -> HttpResponseBase:
    stores, came_from = reverse("tenant:tenants_store_changelist"), request.GET.get("next", "")

    def save(form: MarginForm) -> str:
        margin.set_margin(actor=request.actor, store=store, **form.cleaned_data)
        is_ours = came_from.startswith("/") and url_has_allowed_host_and_scheme(came_from, None)
        return done(request, f"Saved the margin of {store}.", came_from if is_ours else stores)

    return form_page(
        request,
        MarginForm(**posted(request), initial={"percent": store.margin_percent}),
        save,
        title=f"Margin of {store}",
        about=(
            "With a margin, results show each campaign's profit, earlier ones included, and a new "
            "campaign shows the lift that it needs to break even. Leave it blank to show neither."
        ),
        submit="Save",
        crumbs=[Link("Stores", stores)],
        record=store,
    )
