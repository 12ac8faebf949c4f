from orders.imports.quarantine import REPLAY_JOB
from orders.imports.revert import REVERT_JOB
from orders.imports.runner import IMPORT_JOB
from tenants.jobs.tasks import task_for

run_import = task_for(IMPORT_JOB)
replay_rows = task_for(REPLAY_JOB)
revert_import = task_for(REVERT_JOB)
