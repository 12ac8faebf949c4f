from agents.knowledge.indexing import INDEX
from tenants.jobs.tasks import task_for

index_document = task_for(INDEX)
