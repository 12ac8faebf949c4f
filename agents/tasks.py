from agents.execution.tasks import execute
from agents.runs.tasks import run_agent

__all__ = ["execute", "run_agent"]
