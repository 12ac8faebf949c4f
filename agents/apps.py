from django.apps import AppConfig


class AgentsConfig(AppConfig):
    name = "agents"

    def ready(self) -> None:
        from agents.campaigns.services import require_no_campaign
        from agents.campaigns.signals import send_proposed_on_schedule
        from agents.escalations.signals import escalation_changed
        from agents.events import causes
        from agents.execution.signals import (
            cancelled_by_a_person,
            execution_finished,
            receipts_committed,
        )
        from agents.execution.standing import queue_standing_approval
        from agents.execution.voiding import review_codes_after_import
        from agents.inbox.help_desk import tell_of_reply, tell_of_status
        from agents.mail.queueing import cancel_mails, queue_mails
        from agents.mailbox.sending import queue_reply
        from agents.proposals.signals import proposal_judged, proposal_made, proposal_moved_on
        from agents.support.outcomes import follow_escalation, follow_proposal
        from agents.support.signals import reply_written, status_changed
        from orders.imports.signals import rows_loaded
        from orders.returns.signals import shop_task_done
        from orders.segments.signals import archiving
        from orders.sync.signals import sync_failed

        archiving.connect(require_no_campaign)
        rows_loaded.connect(review_codes_after_import)
        send_proposed_on_schedule.connect(queue_standing_approval)
        receipts_committed.connect(queue_mails)
        cancelled_by_a_person.connect(cancel_mails)
        escalation_changed.connect(follow_escalation)
        proposal_moved_on.connect(follow_proposal)
        shop_task_done.connect(follow_proposal)
        reply_written.connect(tell_of_reply)
        reply_written.connect(queue_reply)
        status_changed.connect(tell_of_status)
        proposal_made.connect(causes.tell_of_proposal)
        proposal_judged.connect(causes.tell_that_it_waits)
        proposal_moved_on.connect(causes.keep_quiet_if_it_never_waited)
        execution_finished.connect(causes.tell_of_finish)
        sync_failed.connect(causes.tell_of_failed_sync)
