import pytest
from django.db import connection


@pytest.mark.skipif(connection.vendor != "postgresql", reason="It needs PostgreSQL's planner.")
def test_a_block_is_rebuilt_from_orders_read_in_page_order(shop):
    plans = []

    def explained(execute, sql, params, many, context):
        if sql.lstrip().startswith("INSERT INTO orders_purchasesummary"):
            execute(f"EXPLAIN {sql}", params, many, context)
            plans.append("\n".join(line for (line,) in context["cursor"].fetchall()))
        return execute(sql, params, many, context)

    with connection.execute_wrapper(explained):
        shop.load("order_id,customer_id,order_date,total,status\n1,c1,2026-05-02,5.00,paid\n")
    (plan,) = plans
    assert "Bitmap Heap Scan on orders_order" in plan
