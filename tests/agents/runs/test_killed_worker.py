from agents.models import Proposal, Run
from agents.runs.services import start_task
from tenants.accounts.actors import COMMAND_LINE
from tests.agents.runs.helpers import ANSWER, TASK, campaign
from tests.support.crew import Crew
from tests.support.installation import eventually
from tests.support.shop import work


def test_a_run_goes_on_after_its_worker_is_killed_and_proposes_once(
    committed_shop, model, tmp_path
):
    committed_shop.lapsed_snapshot()
    work()
    *until_the_proposal, answer = campaign()
    with Crew(tmp_path) as crew:
        worker = crew.worker(queue="runs")
        model.say(*until_the_proposal, lambda request: worker.kill() or "Never heard.", answer)
        start_task(actor=COMMAND_LINE, store=committed_shop.store(), task=TASK)
        eventually(lambda: not worker.is_alive())
        assert (Run.objects.get().status, Proposal.objects.count()) == ("running", 1)
        crew.fork(work).join(90)
    run = Run.objects.get()
    assert (run.status, run.answer, run.steps, run.tool_calls) == ("completed", ANSWER, 3, 2)
    assert run.proposals == [str(Proposal.objects.get().pk)]
