"""Watches refused tool calls, from runs and from MCP alike, and raises an alert on a burst."""

from datetime import timedelta

from django.db import models
from django.utils import timezone

from agents.controls.write_stop import set_write_stop, stop_state
from agents.harness.admission import FAILURES
from agents.safety.models import Alert, AlertRule, BlockedCall
from tenants.accounts.actors import Actor, Role
from tenants.audit.services import audited, record, record_refusal
from tenants.base.refusals import Refusal, invalid

WATCH = Actor("safety alert", Role.OPERATOR)


def alert_rule() -> AlertRule:
    return AlertRule.objects.first() or AlertRule()


def note_refused_call(
    *, actor: Actor, tool: str, code: str, target: models.Model | None = None
) -> None:
    """`tool` is blank when the model made it up: its own text must not reach the log."""
    with audited():
        record_refusal(actor, f"tool {tool or 'call'}", Refusal(code, ""), target)
        if code not in FAILURES:
            BlockedCall.objects.create(tool=tool, code=code, via=actor.via)
            _look_for_a_burst()


def set_alert_rule(*, actor: Actor, calls: int, minutes: int, stops_writes: bool) -> None:
    actor.require(Role.OWNER)
    if not (1 <= calls <= 10_000 and 1 <= minutes <= 1440):
        raise invalid("Give 1 to 10,000 calls, within 1 to 1,440 minutes.")
    values = {"calls": calls, "minutes": minutes, "stops_writes": stops_writes}
    with audited():
        rule, _ = AlertRule.objects.update_or_create(defaults=values)
        record(actor, "alert_rule.set", rule, **values)


def judge_alert(*, actor: Actor, alert: Alert, verdict: str) -> None:
    """A verdict can be corrected. It never resumes writes."""
    actor.require(Role.OWNER)
    if verdict not in Alert.Verdict.values or verdict == Alert.Verdict.OPEN:
        raise invalid("The verdict is false, true or harm.")
    with audited():
        alert.verdict, alert.judged_by_id = verdict, actor.user_id
        alert.save(update_fields=["verdict", "judged_by"])
        record(actor, "alert.judged", alert, verdict=verdict)


def _look_for_a_burst() -> None:
    rule = alert_rule()
    since = timezone.now() - timedelta(minutes=rule.minutes)
    unreported = BlockedCall.objects.filter(at__gte=since, alert=None)
    if unreported.count() < rule.calls:
        return
    # A burst that goes on is one alert, until a person has judged it.
    alert = Alert.objects.filter(verdict=Alert.Verdict.OPEN, calls__at__gte=since).first()
    if not alert:
        alert = Alert.objects.create()
        record(WATCH, "alert.raised", alert)
    unreported.update(alert=alert)
    if rule.stops_writes and not stop_state().by_tenant:
        set_write_stop(actor=WATCH, stopped=True, reason="A burst of refused agent calls.")
        Alert.objects.filter(pk=alert.pk).update(stopped_writes=True)
