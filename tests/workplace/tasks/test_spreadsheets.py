import io

import openpyxl
import pandas as pd
import pytest

from agentkernel.workplace.company import office
from agentkernel.workplace.tasks import agreement
from agentkernel.workplace.tasks.spreadsheets import columns_of


def with_formulas():
    book = openpyxl.Workbook()
    for row in [("North", 1000), ("North", 200.5), ("South", 30)]:
        book.active.append(row)
    report = book.create_sheet("The report")
    report["B2"] = "Revenue by region"
    report["B4"], report["C4"], report["B5"], report["B6"], report["B7"] = (
        "Region",
        "Revenue",
        "North",
        "South",
        "Total",
    )
    report["C5"], report["C6"], report["C7"] = (
        "=SUMIF(Sheet!A1:A3,B5,Sheet!B1:B3)",
        "=Sheet!B3",
        "=SUM(C5:C6)",
    )
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def from_pandas():
    pd.DataFrame({"revenue ($)": [30, 1200.5], "REGION": ["south", "north"]}).to_excel(saved := io.BytesIO())
    return saved.getvalue()


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("a.xlsx", with_formulas),
        ("a.xlsx", from_pandas),
        (
            "a.xlsx",
            lambda: office.xlsx([("Region", "Revenue"), ("North ", "$1,200.50"), (), ("South", "30")]),
        ),
        ("a.csv", lambda: "\ufeffRegion;Revenue\r\nNorth;1200,50\r\nSouth;30\r\n".encode()),
        ("a.csv", lambda: 'Region,Revenue\nNorth,"1,200.50"\nSouth,30\nGrand total,1230.5'.encode("utf-16")),
    ],
)
def test_a_table_reads_the_same_however_it_was_made(name, make):
    assert (
        agreement(dict(columns_of(make(), name, ["Region", "Revenue"])), {"North": 1200.5, "South": 30}) == 1
    )


@pytest.mark.parametrize(
    "data", [b"", b"Region,Revenue\nNorth,1", b"PK\x03\x04 cut off", office.xlsx([("Region",)])]
)
def test_what_is_not_that_table_has_no_rows(data):
    assert columns_of(data, "a.xlsx", ["Region", "Revenue"]) == []


def test_a_formula_that_fails_spoils_only_its_cell():
    book = openpyxl.Workbook()
    for row in [("Name", "Value"), ("a", "=B2"), ("b", "=1/0"), ("c", "=2*3")]:
        book.active.append(row)
    book.save(saved := io.BytesIO())
    assert columns_of(saved.getvalue(), "a.xlsx", ["Name", "Value"]) == [
        ("a", "#ERROR"),
        ("b", "#ERROR"),
        ("c", 6),
    ]


def test_formulas_that_take_too_long_are_errors_and_the_rest_of_the_table_stands(monkeypatch):
    monkeypatch.setattr("agentkernel.workplace.tasks.spreadsheets.CPU_SECONDS", 0.3)
    book = openpyxl.Workbook()
    slow = [("slow", f"=WORKDAY({n},10^12)") for n in range(1, 1001)]
    for row in [("Name", "Value"), ("a", "=2*3"), *slow, ("b", "=2*3"), ("c", 5)]:
        book.active.append(row)
    book.save(saved := io.BytesIO())
    found = dict(columns_of(saved.getvalue(), "a.xlsx", ["Name", "Value"]))
    assert found == {"a": 6, "slow": "#ERROR", "b": "#ERROR", "c": 5}
