import pytest

from agents.tools.arithmetic import work_out
from tenants.base.refusals import Refusal
from tests.agents.runs.helpers import asked
from tests.support.model_server import call

SEEN = {"1652.00", "1560.00", "78", "180", "23.0%", "23.6%", "0", "0.1", "0.2"}


def result_of(expression):
    return work_out(expression, SEEN.__contains__)


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("1,652.00 USD + $1560.00", "3,212.00"),
        ("(1652.00 + 1560.00) / 2", "1,606.00"),
        ("0.1 + 0.2", "0.3"),
        ("78 / 180 * 100", "43.3333%"),
        ("(1560.00 / 1652.00 - 1) × 100", "-5.569%"),
        ("23.0% - 23.6%", "-0.6 points"),
        ("100% - 23.0%", "77%"),
        ("180 * 23.0%", "41.4"),
        ("-78 + 180", "102"),
    ],
)
def test_arithmetic_is_exact_and_keeps_its_unit(expression, result):
    assert result_of(expression)["result"] == result


@pytest.mark.parametrize(
    ("expression", "code"),
    [
        ("78 + 5", "unknown_figure"),
        ("78 + 1", "unknown_figure"),
        ("78 * 100", "unknown_figure"),
        ("78 / 100", "unknown_figure"),
        ("(78 + 180) / 3", "unknown_figure"),
        ("78% * 180", "unknown_figure"),
        ("78 / 0", "division_by_zero"),
        ("78", "invalid_expression"),
        ("78 + 23.0%", "invalid_expression"),
        ("78 ** 180", "invalid_expression"),
        ("78 // 180", "invalid_expression"),
        ("78 180", "invalid_expression"),
        ("78 (180)", "invalid_expression"),
        ("78e180 + 0", "invalid_expression"),
        ("ABS(78 - 180)", "invalid_expression"),
        ("78 USD + 180 EUR", "invalid_expression"),
        ("(" * 290 + "78 + 180", "invalid_expression"),
        ("max(78, 180)", "invalid_expression"),
        ("*".join(["180"] * 16), "invalid_expression"),
        ("+".join(["78"] * 17), "invalid_expression"),
    ],
)
def test_only_plain_arithmetic_on_seen_figures_is_done(expression, code):
    with pytest.raises(Refusal) as refused:
        result_of(expression)
    assert refused.value.code == code


def test_a_run_may_quote_a_result_only_once_it_has_seen_the_figures(shop, lapsed, model):
    total, answer = "6 * 7.25", "It would come to 43.50 USD."
    task = "What is 7.25 for each of our customers?"
    model.say(call("calculate", expression=total), answer, answer, answer)
    assert asked(shop, task).status != "completed"
    model.replies.clear()
    model.say(
        call("count_customers", store="A", rules="everyone"),
        call("calculate", expression=total),
        answer,
    )
    assert asked(shop, task).answer == answer
