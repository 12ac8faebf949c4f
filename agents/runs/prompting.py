"""Prompts are files named NAME.VERSION.md. To change one, add the next version beside it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from string import Template

from tenants.accounts.models import Store
from tenants.base.money import DIGITS, format_money
from tenants.base.refusals import invalid

FOLDER = Path(__file__).parent / "prompts"


@dataclass(frozen=True)
class Prompt:
    name: str
    text: str

    @property
    def version(self) -> str:
        """The version includes a digest, so that equal versions always mean equal text."""
        return f"{self.name}+{hashlib.sha256(self.text.encode()).hexdigest()[:8]}"

    def for_store(self, store: Store) -> str:
        five = 5 * 10 ** DIGITS[store.currency]
        return Template(self.text).safe_substitute(
            store=store.code,
            today=store.today(),
            currency=store.currency,
            example=f"{five} is {format_money(five, store.currency)}",
        )


def load_prompt(name: str) -> Prompt:
    """`name` is a version such as analyst.1, or the bare name for the newest."""
    wanted = name.partition("+")[0]
    files = [path for path in FOLDER.glob("*.md") if f"{path.stem}.".startswith(f"{wanted}.")]
    if not files:
        raise invalid(f"There is no prompt “{wanted}”.")
    newest = max(files, key=lambda path: int(path.stem.rpartition(".")[2]))
    return Prompt(newest.stem, newest.read_text("utf-8"))
