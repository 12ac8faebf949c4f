from agents.campaigns.models import Campaign, StandingApproval
from agents.controls.models import Budget, BudgetMonth, PlatformWriteStop, Policy, WriteStop
from agents.escalations.models import Escalation
from agents.events.models import Event
from agents.knowledge.models import DocumentFile, DocumentPassage, KnowledgeDocument
from agents.ledger.models import Execution, Receipt
from agents.ledger.removals import CodeRemoval
from agents.mail.models import Mail, Mailing
from agents.mailbox.models import Attachment, MailboxCursor, ReceivedMail, ReplyMail
from agents.memory.models import Note
from agents.proposals.models import Proposal, Recipient
from agents.runs.models import Run, RunStep, Schedule
from agents.safety.models import Alert, AlertRule, BlockedCall
from agents.support.models import Conversation, ConversationRequest, SupportMessage

__all__ = [
    "Alert",
    "AlertRule",
    "Attachment",
    "BlockedCall",
    "Budget",
    "BudgetMonth",
    "Campaign",
    "CodeRemoval",
    "Conversation",
    "ConversationRequest",
    "DocumentFile",
    "DocumentPassage",
    "Escalation",
    "Event",
    "Execution",
    "KnowledgeDocument",
    "Mail",
    "MailboxCursor",
    "Mailing",
    "Note",
    "PlatformWriteStop",
    "Policy",
    "Proposal",
    "Receipt",
    "ReceivedMail",
    "Recipient",
    "ReplyMail",
    "Run",
    "RunStep",
    "Schedule",
    "StandingApproval",
    "SupportMessage",
    "WriteStop",
]
