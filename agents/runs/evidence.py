"""What a stored run has been told and has observed."""

from agents.harness.figures import Evidence
from agents.harness.types import Observation
from agents.harness.verifier import results_in
from agents.runs.entries import entries_of
from agents.runs.models import Run
from tenants.base.money import DIGITS


def evidence_of(run: Run) -> Evidence:
    evidence = Evidence(DIGITS[run.store.currency])
    observed = [entry for entry in entries_of(run) if isinstance(entry, Observation)]
    evidence.add(results_in([seen for seen in observed if not seen.error]))
    for text in (run.task, *run.context.get("facts", ())):
        evidence.add_text(text, may_be_money=True)
    return evidence
