"""A model is sent what the task needs."""

import pandas as pd
import pytest
from IPython.core.interactiveshell import InteractiveShell

from agentkernel.core.secrets import redact_source
from tests.support.keys import RANDOM, everything_kept, no_keys  # noqa: F401
from tests.support.scripts import Script, block
from tests.support.shell import start_shell

HUMAN = "Tulip" + "42x"


def told(task, namespace=None, **options):
    return Script().team(**options).preview(task, namespace)


@pytest.fixture
def shell():
    shell = start_shell()
    yield lambda *cells: [shell.run_cell(cell, store_history=True) for cell in (*cells, "'the running cell'")]
    InteractiveShell.clear_instance()


@pytest.mark.parametrize(
    "value", ["Zelda", ["Zelda"], {"Zelda": 1}, ("me", "Zelda"), 81234, pd.Series(["Zelda"])]
)
def test_contents_are_sent_only_if_the_task_or_the_user_names_the_variable(value):
    content = "81234" if isinstance(value, int) else "Zelda"
    assert "note: " in told("What is 1+1?", {"note": value})
    assert content not in told("What is 1+1?", {"note": value})
    assert content in told("Summarise note", {"note": value})
    assert content in told("What is 1+1?", {"note": value}, share=["note"])


def test_a_task_that_names_a_table_gets_only_the_columns_of_the_others():
    tables = {"sales": pd.DataFrame({"city": ["Oslo"]}), "staff": pd.DataFrame({"person": ["Zelda"]})}
    assert all(word in told("Which sells most?", tables) for word in ("Oslo", "Zelda"))
    text = told("Total of sales", tables)
    assert "Oslo" in text and "person: " in text and "Zelda" not in text


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"user": ["Zelda"], "pw": ["sunshine"]}),
        pd.DataFrame({"user": ["Zelda"], "Access Token": ["sunshine"]}),
        pd.DataFrame({"user": ["Zelda"], "token": [RANDOM]}),
        pd.DataFrame({"setting": ["db_password"], "value": ["sunshine"]}),
        pd.DataFrame([[HUMAN, RANDOM]]),
        pd.DataFrame({"details": [{"password": "sunshine"}]}),
        pd.DataFrame({"pin": [481516]}),
    ],
)
def test_an_unrelated_table_of_logins_gives_no_examples(table):
    text = told("What is 1+1?", {"table": table})
    assert "1 row" in text
    assert not any(word in text for word in ("Zelda", "sunshine", HUMAN, RANDOM[:8], "481516"))


def test_a_named_table_shows_all_but_its_credentials():
    users = pd.DataFrame({"code": ["AB12CD34"], "token": ["the"], "pw": [0.2], "password": ["sunshine"]})
    text = told("Count users", {"users": users})
    assert all(line in text for line in ("code: 'AB12CD34'", "token: 'the'", "pw: 0.2"))
    assert "sunshine" not in text


def test_a_named_variable_shows_all_but_its_credentials():
    namespace = {"dsn": "host=db user=me password=sunshine", "auth": ("me", "sunshine")}
    text = told("Connect with dsn and auth", namespace)
    assert "'host=db user=me password=[secret]'" in text
    assert "('me', '[secret]')" in text


@pytest.mark.parametrize(
    "cell",
    [
        'auth = ("me", "{}")',
        'requests.get(url, auth=("me", "{}"))',
        'psycopg2.connect("host=db user=me password={}")',
        'connect(host="db",\n        passwd="{}")',
        'ftp.login("me", "{}")',
        'HTTPBasicAuth(user, "{}")',
        'os.environ["PGPASSWORD"] = "{}"',
        'os.getenv("DB_PASS", "{}")',
        'password: str = "{}"',
        "reader.option('password', '{}')",
        "%env DB_PASS={}",
        "!PGPASSWORD={} psql",
        "!curl -u me:{} x.test",
        "!mysql -u me -p{} shop",
        "%sql postgresql://me:{}@db/shop",
        "%%writefile a.yaml\npassword: {}",
        'password = "{}',
    ],
)
def test_credentials_in_code_are_hidden(cell):
    assert redact_source(cell.format(HUMAN)) == cell.format("[secret]")


@pytest.mark.parametrize(
    "cell",
    [
        'df = pd.read_csv("sales_2024.csv", encoding="latin1").astype("float64")',
        'df.sort_values("password", key=len)[["user", "password", "token"]]',
        'sqlite3.connect("shop2024.db")',
        'connect(user=user, password=os.environ["DB_PASSWORD"])',
        'headers = {"Authorization": f"Bearer {token}"}',
        "dsn = 'host=db user=me password=' + word + ' port=5432'",
        'odbc = f"Server=db;UID={user};PWD={word};"',
        'password = getpass("Password: ")',
        'tokenizer = AutoTokenizer.from_pretrained("Qwen/Qwen2.5-7B-Instruct", pad_token="<pad>")',
        'client.create(model="gpt-4o-mini", key="customer_id")',
        'colour, kind = "#ff00aa", "%Y-%m-%d"',
    ],
)
def test_ordinary_cells_are_sent_as_they_are(cell, shell):
    shell(cell)
    assert cell in told("Go on")


def test_recent_cells_and_the_last_error_hold_no_credentials(shell):
    shell(
        f"p = {HUMAN + 'a'!r}\nlen({RANDOM!r})",
        "def login(user, word): raise OSError(f'{word} is wrong')\nwho = 'Zelda'\nother = 'Ada'.upper()",
        "login(who, 'sunshine')",
    )
    text = told("Fix the error")
    assert "OSError: [secret] is wrong" in text
    assert "who: str = 'Zelda'" in text
    assert not any(word in text for word in (HUMAN, RANDOM, "sunshine", "ADA"))


def test_a_password_in_the_users_function_is_neither_printed_nor_stored(shell):
    shell(f"def load():\n    return dict(password={HUMAN!r})['rows']")
    run = Script(code=block("import inspect\nprint(inspect.getsource(load))")).team().start("Go").finish()
    assert HUMAN.encode() not in everything_kept()
    assert "dict(password='[secret]')" in run[3].content
