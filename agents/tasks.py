from agents.events.tasks import send_event
from agents.execution.tasks import approve_if_covered, execute, prune_deliveries, review_codes
from agents.knowledge.tasks import index_document
from agents.mail.tasks import send_mails
from agents.notices.tasks import queue_notices, send_notices, send_problem_notices
from agents.runs.tasks import end_abandoned_run, run_agent, start_due_playbooks
from agents.support.tasks import tell_outcomes

__all__ = [
    "approve_if_covered",
    "end_abandoned_run",
    "execute",
    "index_document",
    "prune_deliveries",
    "queue_notices",
    "review_codes",
    "run_agent",
    "send_event",
    "send_mails",
    "send_notices",
    "send_problem_notices",
    "start_due_playbooks",
    "tell_outcomes",
]
