"""A name alone is a guess, which must not blank the user's data."""

import collections
import hashlib
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from agentkernel.core.secrets import is_secret, redact, remember_variables
from tests.support.keys import RANDOM, no_keys  # noqa: F401
from tests.support.scripts import run_code

HEX = hashlib.sha1(b"made up").hexdigest()
HOLDERS = {
    "frame": lambda word: pd.DataFrame({"w": [word, "b"]}),
    "category": lambda word: pd.DataFrame({"w": pd.Categorical([word])}),
    "sentences": lambda word: pd.Series([f"about {word} today", None], dtype=object),
    "index": lambda word: pd.Series([1], index=[word]),
    "polars": lambda word: pl.DataFrame({"w": [word]}),
    "array": lambda word: np.array([[word]]),
    "lists": lambda word: [["a", word]],
    "counter": lambda word: collections.Counter([word]),
    "text": lambda word: f"one {word} two",
}


def printed(run):
    return [step.content for step in run if step.kind == "execute"]


@pytest.mark.parametrize("word", ["covid19vaccine", HEX, RANDOM])
@pytest.mark.parametrize("holder", HOLDERS)
def test_a_loop_variable_called_token_is_data(word, holder):
    run = run_code("print(token)", namespace={"data": HOLDERS[holder](word), "token": word})
    assert printed(run) == [word]
    assert run.changes.query("not restorable").empty


def test_the_teams_own_loop_over_ids_is_data():
    run = run_code("for token in df.id:\n    print(token)", namespace={"df": pd.DataFrame({"id": [HEX]})})
    assert printed(run) == [HEX]


def test_a_token_that_is_in_no_data_is_hidden_while_a_variable_holds_it():
    Path("ids.csv").write_text(f"id\n{RANDOM}\n")
    namespace = {"token": RANDOM, "df": pd.DataFrame({"w": ["a"]})}
    code = "del token\nprint(open('ids.csv').read().split()[1])"
    run = run_code("print(token)", code, namespace=namespace, ask="never")
    assert printed(run) == ["[secret]", RANDOM]
    assert set(run.changes.query("not restorable").name) == {"token"}


def test_a_password_under_study_does_not_blank_its_table():
    variables = {"leaked": pd.DataFrame({"pw": ["qwerty123456"]}), "password": "qwerty123456"}
    assert remember_variables(variables) == ["password"]
    assert redact("qwerty123456") == "qwerty123456"


def test_a_password_that_is_a_word_is_hidden_only_after_its_name():
    run = run_code("print(db, 'sunshine')", namespace={"db": {"user": "me", "password": "sunshine"}})
    assert printed(run) == ["{'user': 'me', 'password': '[secret]'} sunshine"]


def test_copies_of_a_password_are_left_out_with_it():
    variables = {"password": "Tulip42!", "pair": ("me", "Tulip42!"), "other": ("me", "you")}
    assert remember_variables(variables) == ["password", "pair"]


def test_values_that_hold_themselves_are_searched_once():
    graph = [[] for _ in range(40)]
    for node in graph:
        node += graph
    assert remember_variables({"graph": graph, "token": RANDOM}) == ["token"]


@pytest.mark.parametrize("name", ["settings.DB_PASS", "cfg['password']", "app.config['SECRET_KEY']"])
def test_members_are_judged_by_their_last_name(name):
    assert is_secret(name, "sunshine")
    assert is_secret("cfg['token']", RANDOM)
    assert not is_secret("password.column", "sunshine")


def test_members_add_to_what_the_variables_gave():
    remember_variables({"token": RANDOM})
    assert remember_variables({"settings.DB_PASS": "Tulip42!", "settings.PORT": 1}) == ["settings.DB_PASS"]
    assert redact(f"{RANDOM} Tulip42!") == "[secret] [secret]"
    remember_variables({"x": 1})
    assert redact(RANDOM) == RANDOM


def test_looking_runs_none_of_a_values_own_code():
    touched = []

    class Meta(type):
        def __getattribute__(cls, name):
            touched.append(name)
            return super().__getattribute__(name)

    class Lazy(dict, metaclass=Meta):
        def items(self):
            touched.append("items")

    class Guarded:
        def __getattribute__(self, name):
            touched.append(name)

        @property
        def password(self):
            touched.append("password")

    guarded = Guarded()
    guarded.inner = Lazy(api_key="sunshine")
    touched.clear()
    assert remember_variables({"guarded": guarded, "token": RANDOM}) == ["guarded", "token"]
    assert not touched
