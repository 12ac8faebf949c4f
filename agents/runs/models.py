from django.db import models
from django.utils.text import Truncator

from agents.campaigns.models import Campaign
from agents.harness.types import Ending
from agents.runs.playbooks import FIXED_SCRIPT
from tenants.accounts.scoped import Document, StoreModel

QUEUED, RUNNING = "queued", "running"
STATUSES = (QUEUED, RUNNING, *(ending.value for ending in Ending))
# These are two codes of a schedule's problem. Any other is that of a refusal or a failed run.
NOBODY, ACCESS_LOST = "no_recipients", "access_lost"


class Run(StoreModel, Document):
    class Source(models.TextChoices):
        """Whether a model or a script chose the run's steps."""

        PLAYBOOK = "playbook"
        MODEL = "model"
        REPLAY = "replay"

    task = models.TextField()
    source = models.CharField(max_length=10, choices=Source.choices, default=Source.PLAYBOOK)
    model = models.CharField(max_length=200, blank=True)
    prompt_version = models.CharField(max_length=60, blank=True)
    limits = models.JSONField(default=dict)
    # The instructions, tools and earlier messages that a model was given. Notes may be private.
    context = models.JSONField(default=dict)
    playbook = models.CharField(max_length=40, blank=True)
    inputs = models.JSONField(default=dict)
    schedule = models.ForeignKey("Schedule", models.SET_NULL, null=True, related_name="runs")
    follows = models.ForeignKey("self", models.SET_NULL, null=True, related_name="follow_ups")
    started_by = models.ForeignKey("tenants.User", models.SET_NULL, null=True, related_name="+")
    status = models.CharField(
        max_length=20,
        choices=[(status, status.replace("_", " ").capitalize()) for status in STATUSES],
        default=QUEUED,
    )
    answer = models.TextField(blank=True)
    code = models.CharField(max_length=40, blank=True)  # why it stopped or failed
    citations = models.JSONField(default=list)
    sources = models.JSONField(default=list)  # Each says where one figure of the answer came from.
    steps = models.PositiveIntegerField(default=0)
    tool_calls = models.PositiveIntegerField(default=0)  # those that were executed
    proposals = models.JSONField(default=list)
    usage = models.JSONField(default=dict)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = "agent run"

    def __str__(self) -> str:
        return (
            f"{self.playbook.capitalize()} playbook"
            if self.playbook
            else Truncator(self.task).chars(60)
        )

    @property
    def latency_seconds(self) -> float | None:
        if not self.finished_at:
            return None
        return round((self.finished_at - self.created_at).total_seconds(), 3)

    @property
    def driver(self) -> str:
        if self.source == self.Source.PLAYBOOK:
            return f"The {self.playbook} playbook: {FIXED_SCRIPT}."
        if self.source == self.Source.REPLAY:
            return "A replay of a recorded run, not a model."
        return f"The model {self.model}."


class RunStep(StoreModel):
    """One entry of a run's journal: a turn, the observation of one call, or a rejected ending."""

    class Kind(models.TextChoices):
        TURN = "turn"
        OBSERVATION = "observation"
        REJECTION = "rejection"

    run = models.ForeignKey(Run, models.CASCADE, related_name="+", db_index=False)
    number = models.PositiveIntegerField()
    kind = models.CharField(max_length=12, choices=Kind.choices)
    content = models.JSONField()
    at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ("number",)
        constraints = (models.UniqueConstraint(fields=("run", "number"), name="one_of_each_step"),)


class Schedule(StoreModel, Document):
    """Runs a playbook or, if it has a campaign, proposes that campaign's next send."""

    playbook = models.CharField(max_length=40, blank=True)
    campaign = models.ForeignKey(Campaign, models.PROTECT, null=True, related_name="schedules")
    amount_minor = models.PositiveBigIntegerField(null=True)
    every_days = models.PositiveSmallIntegerField()
    next_on = models.DateField()  # in the store's time zone
    created_by = models.ForeignKey("tenants.User", models.CASCADE, null=True, related_name="+")
    stopped_at = models.DateTimeField(null=True)
    stop_reason = models.CharField(max_length=200, blank=True)
    # These say why its latest run came to nothing. See `problems.py`.
    problem_at = models.DateTimeField(null=True)
    problem_code = models.CharField(max_length=40, blank=True)
    problem = models.TextField(blank=True)
    must_tell = models.BooleanField(default=False)  # Someone is still to be mailed about it.
    told = models.JSONField(default=list)  # the members who have been

    def __str__(self) -> str:
        return f"{self.campaign or f'{self.playbook.capitalize()} playbook'}, {self.how_often}"

    @property
    def how_often(self) -> str:
        return {1: "daily", 7: "weekly"}.get(self.every_days, f"every {self.every_days} days")

    @property
    def problem_summary(self) -> str:
        """Completes the sentence "The schedule ..."."""
        summaries = {NOBODY: "proposed nothing", ACCESS_LOST: "has stopped"}
        return summaries.get(self.problem_code, "failed")

    @property
    def status(self) -> str:
        return "stopped" if self.stopped_at else "active"
