from agents.mail.sending import MAIL_JOB
from tenants.jobs.tasks import task_for

send_mails = task_for(MAIL_JOB)
