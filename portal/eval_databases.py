"""Runs in the sandbox, and gives every trial a fresh copy of its shop and a fixed date."""

import sqlite3
from datetime import UTC, datetime, time
from pathlib import Path
from typing import Any

import time_machine
from django.core.management import call_command
from django.db import connection

from agents.evals.cases import Case, load_shops
from agents.evals.shops import BuiltShop, build_shop
from agents.evals.trial import Conditions, run_trial
from agents.runs.entries import storable
from portal.onboarding.services import set_up_tenant


class Databases:
    def __init__(self, home: str) -> None:
        if not Path(connection.settings_dict["NAME"]).is_relative_to(home):
            raise RuntimeError(
                "Trials overwrite their database, and this one is not the sandbox's."
            )
        call_command("migrate", verbosity=0, skip_checks=True)
        self.shops = load_shops()
        self.empty = _copy()
        self.built: dict[str, tuple[BuiltShop, sqlite3.Connection]] = {}

    def run_isolated(self, case: Case, conditions: Conditions) -> dict[str, Any]:
        shop = case.its_shop(self.shops)
        key = shop.model_dump_json()
        try:
            with time_machine.travel(datetime.combine(shop.today, time(11), UTC)):
                if key not in self.built:
                    self.empty.backup(connection.connection)
                    self.built[key] = build_shop(shop, set_up_tenant), _copy()
            with time_machine.travel(datetime.combine(shop.today, time(12), UTC)):
                built, copy = self.built[key]
                copy.backup(connection.connection)
                return run_trial(case, built, conditions)
        except Exception as error:
            return {"error": storable(f"The trial broke: {type(error).__name__}: {error}")}


def _copy() -> sqlite3.Connection:
    copy = sqlite3.connect(":memory:")
    connection.ensure_connection()
    connection.connection.backup(copy)
    return copy
