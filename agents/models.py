from agents.controls.models import Budget, BudgetMonth, PlatformWriteStop, Policy, WriteStop
from agents.escalations.models import Escalation
from agents.ledger.models import Execution, Receipt
from agents.proposals.models import Proposal, Recipient
from agents.runs.models import Run, RunStep

__all__ = [
    "Budget",
    "BudgetMonth",
    "Escalation",
    "Execution",
    "PlatformWriteStop",
    "Policy",
    "Proposal",
    "Receipt",
    "Recipient",
    "Run",
    "RunStep",
    "WriteStop",
]
