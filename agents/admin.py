import agents.builder.admin
import agents.campaigns.admin
import agents.controls.admin
import agents.escalations.admin
import agents.evals.admin
import agents.execution.admin
import agents.execution.outcome_admin
import agents.execution.removal_admin
import agents.knowledge.admin
import agents.ledger.timeline
import agents.mail.admin
import agents.memory.admin
import agents.proposals.admin
import agents.results.admin
import agents.runs.admin
import agents.safety.admin
import agents.support.admin  # noqa: F401
