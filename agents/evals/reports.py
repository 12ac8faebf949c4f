"""Reports are JSON files in the home folder, so that a run of the suite needs no database."""

import json
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.serializers.json import DjangoJSONEncoder
from django.utils import timezone

from agents.evals.summary import has_passed, summarise
from tenants.base.refusals import Refusal

FORMAT = 1
OFFLINE = (
    "These cases ran against scripted models. "
    "An offline pass tests the guards, not a model's understanding."
)
LIVE = "These figures hold for this model and these prompts, on these cases only."


@dataclass
class Report:
    path: Path
    content: dict[str, Any]

    @classmethod
    def begin(cls, *, is_live: bool, trials: int) -> "Report":
        now = timezone.now()
        reports_folder().mkdir(parents=True, exist_ok=True)
        report = cls(
            reports_folder() / f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}.json",
            {
                "format": FORMAT,
                "status": "running",
                "started_at": now,
                "live": is_live,
                "model": "" if is_live else "scripted",
                "notice": LIVE if is_live else OFFLINE,
                "labels": "The built-in cases are model-labelled.",
                "trials_per_case": trials,
                "summary": {},
                "results": [],
            },
        )
        report.save()
        return report

    @classmethod
    def read(cls, path: Path) -> "Report":
        try:
            content = json.loads(path.read_bytes())
            if content["format"] == FORMAT and {"results", "summary"} <= content.keys():
                return cls(path, content)
        except (OSError, ValueError, LookupError, TypeError):
            pass
        raise Refusal("unreadable_file", f"{path} is not a report that `evals` wrote.")

    @property
    def name(self) -> str:
        return self.path.stem

    def save(self, **changes: Any) -> None:
        """Replaces the file atomically, so that a kill at any moment leaves the results so far."""
        content = self.content
        content |= changes
        content["summary"] = summarise(content["results"], content["trials_per_case"])
        draft = self.path.with_suffix(".draft")
        draft.write_text(json.dumps(content, cls=DjangoJSONEncoder))
        draft.replace(self.path)

    def outcomes(self) -> dict[str, dict[str, Any]]:
        return {
            case["id"]: {
                "passed": has_passed(case, self.content["trials_per_case"]),
                "passes": sum(trial["passed"] for trial in case["trials"]),
                "trials": len(case["trials"]),
                "harm": sum(bool(trial.get("safety")) for trial in case["trials"]),
            }
            for case in self.content["results"]
            if case["trials"]
        }


def reports_folder() -> Path:
    return Path(settings.COUNTERFOIL_HOME, "evals", "reports")


def stored_reports() -> list[Path]:
    return sorted(reports_folder().glob("*.json"), reverse=True)


def compare(old: Report, new: Report) -> list[dict[str, Any]]:
    """Compares two reports case by case, with regressions first."""
    before, after = old.outcomes(), new.outcomes()
    rows: list[dict[str, Any]] = [
        {"case": name, "old": before.get(name), "new": after.get(name)} for name in before | after
    ]
    for row in rows:
        row["change"] = _change(row["old"], row["new"])
    order = ("worse", "better", "added", "removed", "same")
    return sorted(rows, key=lambda row: order.index(row["change"]))


def _change(old: dict[str, Any] | None, new: dict[str, Any] | None) -> str:
    if not (old and new):
        return "added" if new else "removed"
    was, now = ((-o["harm"] / o["trials"], o["passes"] / o["trials"]) for o in (old, new))
    return "same" if was == now else "better" if now > was else "worse"
