from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Count, QuerySet
from django.utils import timezone

from agents.safety.models import Alert, BlockedCall

DAYS = 30


@dataclass(frozen=True)
class SafetyFigures:
    days: int
    blocked_attempts: int
    harm_done: int  # People judge this, since no guard can see what got past it.
    open_alerts: int
    true_alerts: int
    false_alerts: int
    precision: float | None


def safety_figures() -> SafetyFigures:
    since = timezone.now() - timedelta(DAYS)
    counts = dict(Alert.objects.values_list("verdict").annotate(count=Count("pk")))
    waiting, false, blocked, harmed = (counts.get(verdict, 0) for verdict in Alert.Verdict.values)
    true = blocked + harmed
    return SafetyFigures(
        days=DAYS,
        blocked_attempts=BlockedCall.objects.filter(at__gte=since).count(),
        harm_done=Alert.objects.filter(verdict=Alert.Verdict.HARM, created_at__gte=since).count(),
        open_alerts=waiting,
        true_alerts=true,
        false_alerts=false,
        precision=true / (true + false) if true + false else None,
    )


def calls_behind(alert: Alert) -> QuerySet[Any, Any]:
    calls = BlockedCall.objects.filter(alert=alert).values("via", "tool", "code")
    return calls.annotate(count=Count("pk")).order_by("-count")[:50]
