from django.db import models

from agents.harness.types import Ending
from agents.runs.playbooks import FIXED_SCRIPT
from tenants.accounts.scoped import Document, StoreModel

QUEUED, RUNNING = "queued", "running"
STATUSES = (QUEUED, RUNNING, *(ending.value for ending in Ending))


class Run(StoreModel, Document):
    task = models.TextField()
    playbook = models.CharField(max_length=40, blank=True)
    inputs = models.JSONField(default=dict)
    started_by = models.ForeignKey("tenants.User", models.SET_NULL, null=True, related_name="+")
    status = models.CharField(
        max_length=20,
        choices=[(status, status.replace("_", " ").capitalize()) for status in STATUSES],
        default=QUEUED,
    )
    answer = models.TextField(blank=True)
    steps = models.PositiveIntegerField(default=0)
    tool_calls = models.PositiveIntegerField(default=0)  # those that were executed
    proposals = models.JSONField(default=list)
    usage = models.JSONField(default=dict)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = "agent run"

    def __str__(self) -> str:
        return f"{self.playbook.capitalize()} playbook" if self.playbook else self.task[:60]

    @property
    def driver(self) -> str:
        return f"The {self.playbook} playbook: {FIXED_SCRIPT}."


class RunStep(StoreModel):
    """One entry of a run's journal: a turn, or the observation of one call."""

    class Kind(models.TextChoices):
        TURN = "turn"
        OBSERVATION = "observation"

    run = models.ForeignKey(Run, models.CASCADE, related_name="+", db_index=False)
    number = models.PositiveIntegerField()
    kind = models.CharField(max_length=12, choices=Kind.choices)
    content = models.JSONField()
    at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ("number",)
        constraints = (models.UniqueConstraint(fields=("run", "number"), name="one_of_each_step"),)
