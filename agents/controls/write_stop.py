"""The write-stop refuses approvals and holds queued work. Everything else goes on."""

from dataclasses import dataclass

from django.utils import timezone

from agents.controls.models import PlatformWriteStop, WriteStop
from tenants.accounts.actors import Actor, Role
from tenants.audit.services import audited, record
from tenants.base.refusals import Locked
from tenants.base.scope import all_tenants, current_tenant_id, tenant_scope
from tenants.jobs.services import wake_jobs


@dataclass(frozen=True)
class StopState:
    stopped: bool
    reason: str
    by_tenant: bool
    by_platform: bool


def platform_stop() -> PlatformWriteStop | None:
    return PlatformWriteStop.objects.filter(stopped=True).first()


def stop_state() -> StopState:
    own, platform = WriteStop.objects.filter(stopped=True).first(), platform_stop()
    reason = " ".join(switch.reason for switch in (platform, own) if switch).strip()
    return StopState(bool(own or platform), reason, bool(own), bool(platform))


def require_writes() -> None:
    state = stop_state()
    if state.stopped:
        who = "the platform's staff" if state.by_platform else "an owner"
        raise Locked("writes_stopped", f"The emergency stop is on. Ask {who} to lift it.")


def set_write_stop(*, actor: Actor, stopped: bool, reason: str = "") -> StopState:
    """Any operator may stop, since stopping is safe. Only an owner may resume."""
    if stopped:
        actor.require(Role.OPERATOR)
    else:
        actor.require(Role.OWNER)
    with tenant_scope(current_tenant_id()), audited():
        switch, _ = WriteStop.objects.update_or_create(defaults=_position(stopped, reason))
        _announce(actor, switch)
    return stop_state()


def set_platform_write_stop(*, actor: Actor, stopped: bool, reason: str = "") -> None:
    with all_tenants(), audited():
        switch, _ = PlatformWriteStop.objects.update_or_create(
            pk=1, defaults=_position(stopped, reason)
        )
        _announce(actor, switch)


def _position(stopped: bool, reason: str) -> dict[str, object]:
    return {
        "stopped": stopped,
        "reason": reason[:500] if stopped else "",
        "changed_at": timezone.now(),
    }


def _announce(actor: Actor, switch: WriteStop | PlatformWriteStop) -> None:
    record(actor, "writes.stopped" if switch.stopped else "writes.resumed", switch)
    if not switch.stopped:
        wake_jobs()
