from agents.events.tasks import queue_ready_results, send_event, tell_of_result
from agents.execution.tasks import approve_if_covered, execute, prune_deliveries, review_codes
from agents.knowledge.tasks import index_document
from agents.mail.tasks import send_mails
from agents.mailbox.tasks import answer_mail, poll_mailbox, queue_polls, send_reply
from agents.notices.tasks import queue_notices, send_notices, send_problem_notices
from agents.runs.tasks import end_abandoned_run, run_agent, start_due_playbooks
from agents.support.tasks import tell_outcomes

__all__ = [
    "answer_mail",
    "approve_if_covered",
    "end_abandoned_run",
    "execute",
    "index_document",
    "poll_mailbox",
    "prune_deliveries",
    "queue_notices",
    "queue_polls",
    "queue_ready_results",
    "review_codes",
    "run_agent",
    "send_event",
    "send_mails",
    "send_notices",
    "send_problem_notices",
    "send_reply",
    "start_due_playbooks",
    "tell_of_result",
    "tell_outcomes",
]
