"""The exercises of the lesson on a real failure."""

import re

import pandas as pd

import agentkernel as ak


def hidden_mistake(fork: ak.Run, orders: pd.DataFrame) -> bool | str:
    if isinstance(fork, ak.Step):
        return "That is a step, which step() returns. Keep the fork itself, and step it on the next line."
    if not isinstance(fork, ak.Run) or not fork.parent:
        return "Make a fork, with run.fork(..., replace=...)."
    code = next((step for step in reversed(list(fork)) if step.kind == "code"), None)
    outputs = [step for step in fork if code and step.kind == "execute" and step.index > code.index]
    if not (code and outputs):
        return "The fork's code has not run. Fork at the code step, and call step() on the fork."
    if not outputs[0].ok:
        return "The fork's code raised an error. Its last step shows which."
    by_city = orders.groupby("city")["order_id"]
    cities = [str(city) for city in by_city.groups if str(city) in code.content]
    if len(cities) != 1:
        return "Have the code count for one city, spelt as it is in the table."
    [city] = cities
    rows, different = by_city.size()[city], by_city.nunique()[city]
    if rows != different:
        return f"{city} has {rows} rows and {different} orders, so there the mistake shows."
    printed = re.findall(r"\b\d+\b", outputs[0].content)
    return set(printed) == {str(rows)} or f"The code should print how many rows are from {city}."


def tidy_table(tidy: pd.DataFrame, orders: pd.DataFrame) -> bool | str:
    if not isinstance(tidy, pd.DataFrame):
        return "Make a DataFrame. After a groupby, reset_index() turns the keys into columns."
    if keys := [name for name in tidy.index.names if name in ("order_id", "city")]:
        return f"{keys[0]} is in the index. reset_index() makes it a column."
    if isinstance(tidy.columns, pd.MultiIndex) or tidy.columns.has_duplicates:
        return "Give each column one plain name of its own: order_id, city and total."
    if lacking := [name for name in ("order_id", "city", "total") if name not in tidy.columns]:
        return f"There is no column {lacking[0]!r}."
    totals = orders.groupby("order_id")["price"].sum()
    if len(tidy) != len(totals) or set(tidy["order_id"]) != set(totals.index):
        return f"It needs one row for each of the {len(totals)} orders, and no other."
    by_order = tidy.set_index("order_id")
    if by_order["city"].map(str).to_dict() != orders.groupby("order_id")["city"].first().to_dict():
        return "Each order should keep its city. Group by the city too, or take the first of each order."
    return by_order["total"].to_dict() == totals.to_dict() or "A total is the sum of the order's prices."
