from agents.execution.tasks import execute
from agents.knowledge.tasks import index_document
from agents.runs.tasks import run_agent

__all__ = ["execute", "index_document", "run_agent"]
