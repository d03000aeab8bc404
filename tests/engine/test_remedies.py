"""What any model is told beside an error, and about the files that a task names."""

from pathlib import Path

import pandas as pd
import pytest

from tests.support.scripts import Script, block


def next_request(code, task="Go", **options):
    namespace = {
        "pd": pd,
        "pets": pd.DataFrame(
            {"Name": ["Rex", "Tib"], "born": ["2019-04-01", "2020-06-09"], "fee": ["$5", "$9"]}
        ),
        "vets": pd.DataFrame({"clinic": ["North"]}),
    }
    script = Script(code=[block(code), block("print(1)")])
    run = script.team(**options).start(task, namespace=namespace).finish()
    return script.asked("code")[1].partition(run[3].content)[2]


@pytest.mark.parametrize(
    ("code", "remedy"),
    [
        ("pets['name']", "In pets, the column is spelt 'Name'."),
        ("pets.groupby('Name')['weight'].sum()", "no column 'weight'. Its columns: 'Name', 'born', 'fee'."),
        ("pets[['Name', 'clinic']]", "'clinic' is a column of vets"),
        ("pets.weight", "no column 'weight'"),
        ("pets.born.dt.year", "pd.to_datetime(pets['born'])"),
        ("pets['fee'].mean()", "pd.to_numeric(pets['fee']"),
        ("pets[pets.Name == 'Rex' and pets.fee == '$5']", "with & or |"),
        ("raise ModuleNotFoundError(\"No module named 'seaborn'\")", "with matplotlib"),
        ("np.zeros(1)", "import numpy as np"),
        ("pd.read_csv('pets.csv')", "pets is a variable"),
        ("pd.read_csv('animals.csv')", "use the data that is loaded: pets, vets."),
    ],
)
def test_an_error_comes_with_its_remedy(code, remedy):
    assert remedy in next_request(code)


def test_another_table_is_not_offered_for_a_missing_file_that_the_user_named():
    assert "Read nothing" not in next_request("pd.read_csv('animals.csv')", "Count animals.csv")


def test_a_remedy_tells_nothing_of_a_variable_that_is_not_shared():
    assert "vets" not in next_request("pets['clinic']", share=["pets"])


def first_request(task, **options):
    script = Script()
    script.team(**options).start(task, namespace={}).step()
    return script.asked("plan")[0]


@pytest.mark.parametrize(
    ("data", "option"),
    [
        (b"Ash\n" * 30_000 + "Peña".encode("cp1252"), "encoding='cp1252'"),
        ("Zürich\nKöln\n".encode() + b"Pe\xf1a\n", "encoding_errors='replace'"),
    ],
    ids=["late accent", "stray byte"],
)
def test_the_code_for_a_named_file_reads_all_of_it(data, option):
    Path("towns.csv").write_bytes(b"town\n" + data)
    assert f"pd.read_csv('towns.csv', {option})" in first_request("Count towns.csv")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("town;rent, EUR\r\nOslo;700\r\nLima;300\r\n", ", sep=';'"),
        ("town\trent\rOslo\t700\rLima\t300\r", ", sep='\\t'"),
        ("town,rent\nOslo,700\n", ""),
        ("town\nOslo\nLima\n", ""),
        ("room name\nHall 1\nHall 2\n", ""),
    ],
)
def test_a_named_files_separator_is_found_from_its_rows(text, options):
    Path("towns.csv").write_bytes(text.encode())
    assert f"pd.read_csv('towns.csv'{options})" in first_request("Count towns.csv")


def test_a_named_table_file_is_described_with_the_code_that_reads_it():
    Path("data").mkdir()
    Path("data/rent.csv").write_bytes("Straße;Miete\nRing;700\n".encode("latin-1"))
    Path("other.csv").write_text("unrelated\n1\n")
    Path("broken.xlsx").write_text("not a workbook")
    pd.DataFrame({"Seats": [4]}).to_excel("rooms.xlsx", sheet_name="East", index=False)
    sent = first_request("Compare rent.csv with rooms.xlsx and broken.xlsx.")
    assert (
        "rent = pd.read_csv('data/rent.csv', sep=';', encoding='cp1252')  # the encoding is a guess" in sent
    )
    assert "Miete: 700" in sent
    assert "pd.read_excel('rooms.xlsx', sheet_name='East')" in sent and "unrelated" not in sent
    assert "Miete" not in first_request("Sum rent.csv", share=False)
