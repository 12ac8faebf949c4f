"""With the real model, which the first of these downloads."""

import pytest

from agents.knowledge import embedding
from agents.knowledge.indexing import unindexed_passages
from tests.agents.knowledge.test_search import add, found
from tests.support.shop import command, work

pytest.importorskip("fastembed", reason="needs the `semantic` extra")

SWIMWEAR = "Swimwear cannot be returned once the seal is broken."
REWORDED = "Is a bikini refundable?"


def test_a_worker_makes_a_document_findable_by_its_meaning(shop, settings):
    settings.SEMANTIC_SEARCH = True
    add(shop, SWIMWEAR, "Hygiene")
    assert found(shop, REWORDED) == []
    work()
    assert found(shop, REWORDED) == [SWIMWEAR]
    assert found(shop, "Who won the world cup?") == []
    add(shop, "Boots need wax.", "Care")
    assert found(shop, "How do I wax boots?")[0] == "Boots need wax."


def test_the_command_indexes_what_was_uploaded_before_the_extra(shop, settings):
    add(shop, SWIMWEAR, "Hygiene")
    settings.SEMANTIC_SEARCH = True
    assert [command("index_documents")[1]["indexed"] for _ in range(2)] == [1, 0]
    assert not unindexed_passages().exists()


def test_without_its_model_a_machine_still_searches_by_keyword(
    shop, settings, monkeypatch, tmp_path
):
    settings.SEMANTIC_SEARCH = True
    add(shop, SWIMWEAR, "Hygiene")
    work()
    monkeypatch.setattr(embedding, "_loaded", [])
    settings.SEMANTIC_MODEL_PATH = str(tmp_path)
    assert found(shop, "swimwear") == [SWIMWEAR]
    assert command("index_documents")[1]["code"] == "embedding_model_unavailable"
