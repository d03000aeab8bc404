import pandas as pd
from course.checks.a_real_failure import hidden_mistake, tidy_table

from tests.support.lessons import played
from tests.support.scripts import run_code

ORDERS = pd.DataFrame({"order_id": [1, 1, 2], "city": ["York", "York", "Hull"], "price": [3, 4, 5]})


def test_the_lesson_shows_what_its_text_says():
    lesson = played("08-a-real-failure")
    assert "'done'" in lesson["team.start("] and "6 orders" in lesson["team.start("]
    assert "The output answers it." in lesson["run.progress_ledger"]
    assert "print(len(" in lesson["code_step = "] and "order_id" not in lesson["code_step = "]
    assert "row" not in lesson["run.task_ledger"]
    assert lesson["both_counts"] == "6 rows, 3 orders"
    assert "From step 2, 0 of 2 forks passed" in lesson["at=code_step.index"]
    assert "No collapse was found: 0 of 4 forks passed" in lesson["ak.blame("]
    assert "10 rows" in lesson["team.preview("] and "order_id: 101, ..." in lesson["team.preview("]
    assert "order_id" in lesson["clearer"] and "three different orders" in lesson["clearer"]
    assert lesson["after = "].splitlines()[-2:] == [
        "Before: From step 0, 0 of 6 forks passed: 0% (95% interval 0% to 46%).",
        "After:  From step 0, 6 of 6 forks passed: 100% (95% interval 54% to 100%).",
    ]


def test_the_mistake_hides_only_where_rows_and_orders_agree():
    run = run_code("print(len(orders[orders.city == 'Hull']))", namespace={"orders": ORDERS})

    def verdict(code, stepped=True):
        fork = run.fork(2, replace=code)
        if stepped:
            fork.step()
        return hidden_mistake(fork, ORDERS)

    assert verdict("print((orders.city == 'Hull').sum())") is True
    assert verdict("print('Hull has', (orders.city == 'Hull').sum(), 'row')") is True
    assert "That is a step" in hidden_mistake(run[3], ORDERS)
    assert "Make a fork" in hidden_mistake(run, ORDERS)
    assert "has not run" in verdict("print((orders.city == 'Hull').sum())", stepped=False)
    assert "the mistake shows" in verdict("print((orders.city == 'York').sum())")
    assert "one city" in verdict("print(1)")
    assert "should print" in verdict("print((orders.city != 'Hull').sum())")
    assert "raised an error" in verdict("print((orders.town == 'Hull').sum())")


def test_a_tidy_table_has_each_order_once_with_its_total():
    tidy = ORDERS.groupby(["city", "order_id"], as_index=False).agg(total=("price", "sum"))
    renamed = ORDERS.rename(columns={"price": "total"})
    assert tidy_table(tidy, ORDERS) is True
    assert "no column 'total'" in tidy_table(ORDERS, ORDERS)
    assert "one row for each" in tidy_table(renamed, ORDERS)
    assert "sum" in tidy_table(renamed.drop_duplicates("order_id"), ORDERS)
    assert "keep its city" in tidy_table(tidy.assign(city="YorkYork"), ORDERS)
    assert "keep its city" in tidy_table(tidy.assign(city=[["Hull"], ["York", "York"]]), ORDERS)
    assert "in the index" in tidy_table(tidy.set_index("order_id"), ORDERS)
    assert "reset_index" in tidy_table(ORDERS.groupby("order_id").price.sum(), ORDERS)
    assert "plain name" in tidy_table(
        ORDERS.groupby("order_id").agg({"price": ["sum"]}).reset_index(), ORDERS
    )
