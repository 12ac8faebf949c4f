"""Top-3 recall of keyword and hybrid search, on the model-labelled set in fixtures/knowledge.

    python benchmarks/retrieval.py [--set tuning] [--misses]

Hybrid search needs the `semantic` extra. Thresholds were chosen on the tuning questions only.
"""

import argparse
import csv
import os
import sys
import tempfile
from pathlib import Path

import django

ROOT = Path(__file__).resolve().parents[1]
FIXTURES = ROOT / "fixtures/knowledge"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=("test", "tuning"), default="test")
    parser.add_argument("--misses", action="store_true", help="list the questions that went wrong")
    options = parser.parse_args()
    with (FIXTURES / "questions.csv").open(encoding="utf-8") as file:
        questions = [row for row in csv.DictReader(file) if row["set"] == options.set]

    with tempfile.TemporaryDirectory() as home:
        sys.path.insert(0, str(ROOT))
        os.environ.update(
            COUNTERFOIL_HOME=home,
            DATABASE_URL=f"sqlite:///{home}/counterfoil.sqlite3",
            DJANGO_SETTINGS_MODULE="portal.settings",
        )
        django.setup()
        compare(questions, options.misses)


def compare(questions: list[dict[str, str]], list_misses: bool) -> None:
    from django.core.management import call_command
    from django.test import override_settings

    from agents.knowledge import embedding
    from agents.knowledge.indexing import index_passages, unindexed_passages
    from agents.knowledge.services import add_document
    from portal.onboarding.services import set_up_tenant
    from tenants.accounts.actors import COMMAND_LINE
    from tenants.base.scope import tenant_scope

    call_command("migrate", verbosity=0)
    tenant = set_up_tenant(actor=COMMAND_LINE, slug="bench", name="Bench", stores={"A": "A"})
    with tenant_scope(tenant.pk):
        with override_settings(SEMANTIC_SEARCH=False):
            for path in sorted((FIXTURES / "documents").iterdir()):
                title, content = path.stem.replace("_", " ").capitalize(), path.read_bytes()
                add_document(actor=COMMAND_LINE, title=title, file_name=path.name, content=content)
            print(f"{unindexed_passages().count()} passages")
            report("keyword", questions, list_misses)
        if not embedding.is_enabled():
            print("hybrid: not measured, because the `semantic` extra is missing or turned off")
            return
        index_passages(unindexed_passages())
        report("hybrid", questions, list_misses)


def report(name: str, questions: list[dict[str, str]], list_misses: bool) -> None:
    from agents.knowledge.search import search
    from tenants.accounts.queries import current_tenant

    recalled, abstained = [], []
    for row in questions:
        found = search(query=row["question"], store=None, on=current_tenant().today())
        if row["document"]:
            is_right = any(
                p.document == row["document"] and row["evidence"] in p.text for p in found
            )
            recalled.append(is_right)
        else:
            is_right = not found
            abstained.append(is_right)
        if list_misses and not is_right:
            print(f"  {row['question']} -> {[p.heading or p.document for p in found]}")
    print(
        f"{name}: top-3 recall {sum(recalled)}/{len(recalled)}; "
        f"nothing returned for {sum(abstained)}/{len(abstained)} unanswerable questions"
    )


if __name__ == "__main__":
    main()
