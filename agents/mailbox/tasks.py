from celery import shared_task

from agents.mailbox import polling
from agents.mailbox.answering import ANSWER_JOB
from agents.mailbox.sending import REPLY_JOB
from tenants.jobs.tasks import task_for

poll_mailbox = task_for(polling.POLL_JOB)
answer_mail = task_for(ANSWER_JOB)
send_reply = task_for(REPLY_JOB)


@shared_task(name="agents.queue_polls")
def queue_polls() -> None:
    polling.queue_polls()
