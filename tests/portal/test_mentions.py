"""An erased shopper is taken out of text that belongs to others, in whichever column it is."""

import uuid
from datetime import timedelta

import pytest
from django.db import IntegrityError, models, transaction
from django.utils import timezone

from agents.models import Proposal
from orders.models import Import
from portal.privacy.mentions import NOT_SEARCHED
from tenants.models import AuditEntry, KeyedRequest, Store, User
from tests.support.apparel import RETURNS_DAY, Apparel, refund
from tests.support.routes import TENANT_MODELS
from tests.support.search import places_holding
from tests.support.shop import command

EMAIL = "z@q.io"
DETAILS = (EMAIL, "Zélie Quarrel", "9 Larkspur Lane")
MENTION = ", ".join(DETAILS)


@pytest.fixture(autouse=True)
def _shopper(shop, settings, tmp_path):
    settings.COUNTERFOIL_HOME, settings.MEDIA_ROOT = tmp_path, tmp_path / "uploads"
    settings.SUPPORT_TODAY = RETURNS_DAY
    for_erasing = f"customer_id,email,name,address\nZQ1,{','.join(DETAILS)}\nZQ2,y@q.io,,\n"
    shop.load(for_erasing, "customers")


def erase(customer="ZQ1"):
    code, result = command("erase_shopper", "--tenant", "acme", "--customer", customer, "--confirm")
    assert code == 0, result


def is_text(field):
    return isinstance(field, models.CharField | models.TextField | models.JSONField)


class Planter:
    """Makes a row of any model, with the shopper's details in each column that has room."""

    def __init__(self, shop):
        self.rows, self.planted = {Store: shop.store(), User: shop.member().user}, set()

    def row_of(self, model):
        if model not in self.rows:
            fields = [f for f in model._meta.concrete_fields if f.name != "tenant"]
            values = {f.name: value for f in fields if (value := self._value(f)) is not None}
            if model is Import:  # Erasure would try to read the file of any other kind.
                values |= {"kind": "products", "status": "completed"}
            try:
                with transaction.atomic():
                    (self.rows[model],) = model.objects.bulk_create([model(**values)])
            except IntegrityError:  # The tenant has this row already.
                self.rows[model] = row = model.objects.first()
                texts = {f.name: values[f.name] for f in fields if is_text(f) and not f.choices}
                model.objects.filter(pk=row.pk).update(**texts)
        return self.rows[model]

    def _value(self, field):
        if field.choices:
            return field.choices[0][0]
        if is_text(field) and (field.max_length or 999) < len("[erased]"):
            return "USD"[: field.max_length]
        if is_text(field):
            self.planted.add(f"{field.model.__name__}.{field.name}")
            if isinstance(field, models.JSONField):
                return {"any": [{"depth": MENTION}], EMAIL: 1}
            return MENTION if (field.max_length or 999) >= len(MENTION) else EMAIL
        if field.null or field.has_default() or field.auto_created:
            return None
        if field.is_relation:
            return self.row_of(field.related_model)
        return next((value for kind, value in _FILLERS if isinstance(field, kind)), 1)


_FILLERS = [
    (models.DateTimeField, timezone.now()),
    (models.DateField, RETURNS_DAY),
    (models.DurationField, timedelta(1)),
    (models.UUIDField, uuid.uuid4()),
    (models.BinaryField, b""),
    (models.BooleanField, False),
]


def test_every_text_and_json_column_is_reached_unless_it_says_otherwise(shop):
    planter = Planter(shop)
    for model in TENANT_MODELS:
        # The database refuses changes to the audit log, which the next test searches instead.
        if model is not AuditEntry and any(map(is_text, model._meta.concrete_fields)):
            planter.row_of(model)
    assert places_holding(*DETAILS) >= planter.planted >= {"Proposal.terms", "Note.text"}

    erase()

    excepted = {
        f"{label.partition('.')[2]}.{column}"
        for label, columns in NOT_SEARCHED.items()
        for column in columns.split()
    }
    assert places_holding(*DETAILS) == excepted & planter.planted


def test_they_leave_other_customers_refunds_which_can_still_be_approved(shop):
    apparel = Apparel(shop)
    words = {"exception_reason": f"A gift from {MENTION}."}
    assert apparel.do(refund("O131-1-1"), **words) == 2500
    waiting = apparel.propose(refund("O100-2-1", defect_quote=f"{MENTION} tore it."), **words)
    assert places_holding(EMAIL) >= {"Proposal.terms", "Proposal.action"}

    erase()

    assert places_holding(*DETAILS) == set()
    assert apparel.approve(waiting.json()).json()["code"] == "digest_mismatch"
    again = apparel.api.get(f"proposals/{waiting.json()['id']}/").json()
    assert again["terms"]["exception_reason"] == "A gift from [erased], [erased], [erased]."
    assert apparel.receipt(apparel.approve(again))["amount_minor"] == 3600
    assert command("verify_audit")[0] == 0


def test_erasing_does_not_make_a_tampered_proposal_approvable(shop):
    apparel = Apparel(shop)
    made = apparel.propose(refund("O131-1-1"), exception_reason=MENTION).json()
    Proposal.objects.update(expires_at=timezone.now() + timedelta(days=99))
    erase()
    again = apparel.api.get(f"proposals/{made['id']}/").json()
    assert apparel.approve(again).json()["code"] == "digest_mismatch"


def test_values_that_must_differ_still_do(shop):
    for email in (EMAIL, "y@q.io"):
        KeyedRequest.objects.create(key=f"refund for {email}")
    erase("ZQ1")
    erase("ZQ2")
    assert (places_holding("@q.io"), KeyedRequest.objects.count()) == (set(), 2)
