import re
from xml.etree.ElementTree import fromstring

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenants.web.charts import (
    Interval,
    Scale,
    Series,
    bar_chart,
    interval_chart,
    line_chart,
    share_bar,
)


def svg(html):
    return fromstring(re.search("<svg.*</svg>", html, re.S)[0])


@given(st.lists(st.integers(-(10**12), 10**12).map(lambda n: n / 1000)))
def test_a_scale_has_a_few_ticks_that_span_zero_and_every_value(values):
    ticks = Scale.over(values).ticks
    assert 2 <= len(ticks) <= 7
    assert 0 in ticks
    assert all(ticks[0] - 1e-9 <= value <= ticks[-1] + 1e-9 for value in values)


def test_bars_stack_in_proportion_and_a_loss_hangs_below_zero():
    chart = svg(bar_chart("T", ["a", "b"], [Series("x", [20, -10]), Series("y", [10, None])]))
    first, stacked, loss = ((float(r.get("y")), float(r.get("height"))) for r in chart.iter("rect"))
    assert first[1] == 2 * stacked[1] == 2 * loss[1]
    assert (sum(stacked), sum(first)) == (first[0], loss[0])


def test_a_line_breaks_where_a_value_is_missing():
    chart = svg(line_chart("T", list("abcd"), [Series("x", [1, 2, None, 3])]))
    assert len(chart.findall("circle")) == 3
    assert len(chart.findall("line[@class='cf-series-0']")) == 1


def test_an_interval_is_read_out_with_its_numbers():
    chart = svg(interval_chart("Lift", [Interval("Spend", 0.77, -0.5, 1.05)]))
    assert chart.get("aria-label") == "Lift. Spend: 0.77 (-0.5 to 1.05)"


def test_a_chart_with_links_is_no_image_to_a_screen_reader():
    assert svg(bar_chart("Sales", ["May"], [Series("Net", [1], ["/may/"])])).get("role") == "group"


def test_a_share_bar_never_overflows():
    widths = [rect.get("width") for rect in svg(share_bar([3, 9], 4))]
    assert widths == ["100%", "75.00%", "25.00%"]


@pytest.mark.parametrize("chart", [bar_chart, line_chart])
def test_text_is_escaped_and_an_empty_chart_still_draws(chart):
    assert "<b>" not in chart("<b>", ["<b>"], [Series("<b>", [1], ['"><b>'])] * 2)
    assert svg(chart("Nothing", [], [])).get("role") == "img"
