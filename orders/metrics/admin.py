from django import forms
from django.http import HttpResponseBase

from orders.imports.queries import import_is_running
from orders.metrics.queries import DEFAULT_WINDOW_DAYS, MAX_WINDOW_DAYS, repeat_rate
from tenants.accounts.models import Store
from tenants.web.forms import DayField
from tenants.web.pages import render_page
from tenants.web.registry import SiteRequest
from tenants.web.sites import MenuItem, tenant_site


class RateForm(forms.Form):
    as_of = DayField(label="As of", required=False, help_text="Today, if left blank.")
    window_days = forms.IntegerField(
        label="Window (days)", min_value=1, max_value=MAX_WINDOW_DAYS, required=False
    )


@tenant_site.page("repeat-rate/", "repeat_rate", menu=MenuItem("", 2, "Repeat rate", "repeat"))
def repeat_rate_page(request: SiteRequest) -> HttpResponseBase:
    form = RateForm({"window_days": DEFAULT_WINDOW_DAYS, **request.GET.dict()})
    rates = []
    if form.is_valid():
        as_of, window = form.cleaned_data["as_of"], form.cleaned_data["window_days"]
        rates = [
            (
                store,
                repeat_rate(store, as_of, window or DEFAULT_WINDOW_DAYS),
                import_is_running(store),
            )
            for store in Store.objects.all()
        ]
    context = {"title": "Repeat rate", "form": form, "rates": rates}
    return render_page(request, "orders/repeat_rate.html", context)
