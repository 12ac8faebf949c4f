from django.urls import path
from rest_framework.routers import SimpleRouter

from agents.campaigns.api import CampaignApi
from agents.controls.api import BudgetApi, OverrunApi, PolicyApi, WriteStopApi
from agents.escalations.api import EscalationApi
from agents.events.api import EventApi
from agents.execution.api import ExecutionApi, KeyedRequestApi, ReceiptApi
from agents.inbox.api import ConversationApi
from agents.knowledge.api import DocumentApi
from agents.mail.api import MailApi, MailStepApi
from agents.mailbox.api import AttachmentApi, ReceivedMailApi, ReplyMailApi
from agents.memory.api import NoteApi
from agents.ontology.api import OntologyApi
from agents.proposals.api import ProposalApi
from agents.results.api import CampaignResultsApi, ResultsApi
from agents.runs.api import RunApi, ScheduleApi
from agents.safety.api import AlertApi
from agents.support.api import ReplyApi, SupportApi

router = SimpleRouter()
router.register("proposals", ProposalApi)
router.register("proposals", ResultsApi, basename="proposal-results")
router.register("campaigns", CampaignResultsApi, basename="campaign-results")
router.register("campaigns", CampaignApi)
router.register("executions", ExecutionApi)
router.register("receipts", ReceiptApi)
router.register("executions", MailStepApi, basename="mail-step")
router.register("mails", MailApi)
router.register("alerts", AlertApi)
router.register("runs", RunApi)
router.register("documents", DocumentApi)
router.register("notes", NoteApi)
router.register("schedules", ScheduleApi)
router.register("escalations", EscalationApi)
router.register("conversations", ConversationApi)
router.register("events", EventApi)
router.register("support", SupportApi)
router.register("replies", ReplyApi, basename="reply")
router.register("received-mails", ReceivedMailApi)
router.register("reply-mails", ReplyMailApi)
router.register("attachments", AttachmentApi)

_READ_AND_REPLACE = {"get": "retrieve", "put": "update"}

urlpatterns = [
    *router.urls,
    path("requests/<path:key>/", KeyedRequestApi.as_view({"get": "retrieve"}), name="request"),
    path("budgets/", BudgetApi.as_view(dict(_READ_AND_REPLACE)), name="budgets"),
    path("budgets/overruns/", OverrunApi.as_view({"get": "retrieve"}), name="overruns"),
    path("budgets/overruns/accept/", OverrunApi.as_view({"post": "accept"}), name="accept"),
    path("ontology/", OntologyApi.as_view({"get": "retrieve"}), name="ontology"),
    path("policy/", PolicyApi.as_view(dict(_READ_AND_REPLACE)), name="policy"),
    path("write-stop/", WriteStopApi.as_view(dict(_READ_AND_REPLACE)), name="write-stop"),
]
