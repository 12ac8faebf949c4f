"""Work that is approved again after a restore goes out under the same keys and codes."""

import json
from datetime import datetime

import pytest
from django.core.management import call_command

from agents.models import Proposal, Receipt
from orders.models import Connection
from tenants.models import Tenant
from tests.agents.support.test_refund_amounts import ONE_DISCOUNT, TEE, enter
from tests.releases.make import FOLDER
from tests.support.apparel import RETURNS_DAY, Apparel, cancel, exchange, refund
from tests.support.connections import connect, drain
from tests.support.shop import TAG, Shop, command


def restore(file):
    code, result = command("restore", file, "--overwrite")
    assert code == 0, result
    assert command("write_stop", "off")[0] == 0


@pytest.mark.slow
@pytest.mark.standalone
def test_every_kind_keeps_its_keys_and_codes_even_without_the_installations_key(
    committed_shop, receiver, settings, tmp_path, time_machine
):
    def sent():
        events, receiver.requests = receiver.events, []
        return sorted((e["type"], e["data"]["id"], e["data"].get("code")) for e in events)

    shop, file = committed_shop, tmp_path / "backup.zip"
    settings.MEDIA_ROOT = tmp_path / "uploads"
    time_machine.move_to(f"{RETURNS_DAY} 12:00 +0000")
    receiver.ignores_repeats = True
    apparel, snapshot = Apparel(shop), shop.lapsed_snapshot("B")
    for store in "AB":
        connect(shop, receiver, store)
    for action in (refund("O100-1-1"), exchange(("O100-2-1", "HOOD-L")), cancel("O400")):
        assert apparel.propose(action).status_code == 201
    shop.propose(snapshot, TAG)
    shop.propose(snapshot)
    assert command("backup", file)[0] == 0

    def enter_the_secrets_and_approve():
        """The receiver checks one secret, so the stores take turns."""
        api = shop.api()
        for connection in Connection.objects.all():
            route = f"connections/{connection.pk}/"
            api.put(route, {"settings": {"url": receiver.url}})
            receiver.secret = api.post(f"{route}rotate-secret/").json()["secrets"]["signing_secret"]
            for proposal in Proposal.objects.filter(store=connection.store):
                shop.approve(proposal)
            drain()
        return sent()

    first = enter_the_secrets_and_approve()
    settings.SECRET_KEY = "another installation's"
    restore(file)

    assert enter_the_secrets_and_approve() == first
    assert len({event for event, _, _ in first}) == 5
    assert list(receiver.applied.values()) == [1] * 7


@pytest.mark.slow
@pytest.mark.standalone
def test_a_refund_keeps_its_key_however_often_its_amount_is_entered(
    committed_shop, receiver, settings, tmp_path, time_machine
):
    settings.MEDIA_ROOT, file = tmp_path / "uploads", tmp_path / "backup.zip"
    time_machine.move_to(f"{RETURNS_DAY} 12:00 +0000")
    receiver.ignores_repeats = True
    apparel = Apparel(committed_shop)
    connect(committed_shop, receiver)
    committed_shop.load(ONE_DISCOUNT)
    estimate = apparel.propose(refund(TEE)).json()
    assert command("backup", file)[0] == 0

    def approve_after_entering(*amounts):
        proposal = estimate
        for amount in amounts:
            proposal = enter(apparel, proposal, amount).json()
        assert apparel.approve(proposal).status_code == 202
        drain()

    approve_after_entering(2500)
    restore(file)
    approve_after_entering(2400, 2500)

    assert (len(receiver.events), list(receiver.applied.values())) == (2, [1])


@pytest.mark.slow
@pytest.mark.standalone
def test_a_proposal_in_a_backup_of_the_first_release_keeps_its_codes(
    transactional_db, settings, tmp_path, time_machine
):
    settings.MEDIA_ROOT = tmp_path
    call_command("flush", interactive=False, verbosity=0)
    (stored,) = json.loads((FOLDER / "0.1.0.json").read_text())["executions/"]["results"]
    time_machine.move_to(datetime.fromisoformat(stored["finished_at"]))
    issued = []
    for key in ("one installation's", "another installation's"):
        settings.SECRET_KEY = key
        restore(FOLDER / "0.1.0.zip")
        shop = Shop(Tenant.objects.get())
        with shop.scope():
            shop.approve(Proposal.objects.get(decision=""))
            drain()
            issued.append({receipt.key: receipt.code for receipt in Receipt.objects.all()})
    assert issued[0] == issued[1]
    assert issued[0][f"cf_{stored['id'].replace('-', '')}_1"] == "CFMF76N8CYTWUR"
    assert len(set(issued[0].values())) == len(issued[0]) > stored["counts"]["committed"]


def test_codes_follow_from_a_seed_that_nobody_is_shown(shop, lapsed):
    first, second = shop.execute(lapsed), shop.execute(lapsed)
    assert len(set(Receipt.objects.values_list("code"))) == 4
    proposal, api, browser = first.proposal, shop.api(), shop.browser()
    assert proposal.code_seed != second.proposal.code_seed
    routes = ("proposals/", f"proposals/{proposal.pk}/", "executions/", "receipts/", "audit/")
    pages = [api.get(route) for route in routes]
    pages.append(browser.get(f"{shop.url}agents/proposal/{proposal.pk}/change/"))
    assert {page.status_code for page in pages} == {200}
    assert not any(proposal.code_seed.hex in page.text.replace("-", "") for page in pages)
    assert browser.get(f"{shop.url}agents/proposal/?code_seed__startswith=a").status_code == 400
