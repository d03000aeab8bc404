"""Keys in the environment and in files."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from agentkernel.core.secrets import redact, remember_environment
from agentkernel.world.files.keys import holds_key
from tests.support.keys import RANDOM, everything_kept, made_up, no_keys  # noqa: F401
from tests.support.scripts import run_code

HUMAN = "Tulip" + "42!x"
KEY_FILES = {
    ".env": "export DB_PASS='{}' # ours\n",
    "../.env": "DATABASE_URL=postgres://me:{}@db.test/shop\n",
    ".env.production": "not a setting\nSTRIPE_KEY={}\n",
    "config/dev.env": 'PGPASSWORD="{}"\n',
    ".streamlit/secrets.toml": '[connections.db]\npassword = "{}"\n',
    "secrets.yaml": "db:\n  password: {}\n",
    "credentials.json": '{{"installed": {{"client_secret": "{}"}}}}',
    "secrets.json": '{{"password": "{}", broken',
    "~/.netrc": "machine x.test login me password {}\n",
    "~/.pgpass": "db.test:5432:*:me:{}\n",
    "~/.aws/credentials": "[default]\naws_secret_access_key = {}\n",
    "~/.kaggle/kaggle.json": '{{"username": "me", "key": "{}"}}',
    "~/.git-credentials": "https://me:{}@git.test\n",
}


def write(name, content):
    path = Path(name).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
    return path


@pytest.mark.parametrize("secret", [RANDOM, HUMAN], ids=["random", "short"])
@pytest.mark.parametrize("name", KEY_FILES)
def test_a_value_in_a_key_file_is_a_known_key(name, secret):
    write(name, KEY_FILES[name].format(secret))
    remember_environment()
    assert redact(f"It is {secret}.") == "It is [secret]."


def test_printing_dotenv_leaks_nothing_and_ordinary_settings_stay(monkeypatch):
    ordinary = {
        "DEBUG": "true",
        "REGION": "us-east-1",
        "DATA_DIR": "data/processed",
        "MODEL": "EfficientNetV2B0",
        "SORT_KEY": "order_date_2024",
        "TENANT_ID": "0b1c2d3e-4f5a-4b7c-8d9e-0f1a2b3c4d5e",
        "BUCKET": "acme-sales-2024-eu",
    }
    keys = {"WEATHER": RANDOM, "DB_PASS": HUMAN, "ADMIN_PASSWORD": "sunshine"}
    write(".env", "".join(f"{name}={value}\n" for name, value in (ordinary | keys).items()))
    frame = pd.DataFrame({"w": [*ordinary.values(), "sunshine"]})
    run = run_code(
        "!cat .env",
        "import dotenv\nprint(dict(dotenv.dotenv_values('.env')))",
        "print(*df.w)",
        namespace={"df": frame},
        ask="never",
    )
    cat, parsed, data = (step.content for step in run if step.kind == "execute")
    assert all(f"{name}=[secret]" in cat and f"'{name}': '[secret]'" in parsed for name in keys)
    assert data == " ".join(frame.w)
    assert set(run.changes.query("not restorable").name) == {".env"}
    assert RANDOM.encode() not in everything_kept()


def test_a_changed_key_file_is_read_again():
    for key in (made_up(20, 1), made_up(20, 2)):
        write(".env", f"MAPS={key}")
        remember_environment()
        assert redact(key) == "[secret]"


@pytest.mark.parametrize("name", ["DB_PASS", "STRIPE_KEY", "PGPASSWORD", "MYSQL_PWD", "DATABASE_URL"])
def test_environment_variables_are_known_keys(name, monkeypatch):
    monkeypatch.setenv(name, f"mysql://me:{HUMAN}@db.test" if name.endswith("URL") else HUMAN)
    remember_environment()
    assert redact(f"denied: {HUMAN}") == "denied: [secret]"


def test_keys_that_the_code_itself_loads_are_hidden(monkeypatch):
    monkeypatch.setenv("LATE_KEY", "")
    write("../elsewhere/keys", RANDOM)
    code = "import os\nos.environ['LATE_KEY'] = open('../elsewhere/keys').read()\nos.environ['LATE_KEY']"
    assert run_code(code, ask="never")[3].content == "[secret]"


@pytest.mark.parametrize(
    "content",
    [
        f"url: postgresql://me:{HUMAN}@db.test/x\n",
        "db:\n  user: me\n  password: sunshine\n",
        f"[api]\r\ntoken = {RANDOM}\r\n",
        json.dumps({"smtp": {"pass": HUMAN}}),
        f"import os\nDB_PASSWORD = {HUMAN!r}\n",
        f"<server><password>{HUMAN}</password></server>",
        json.dumps({f"option{n}": "a value" for n in range(500)} | {"apiKey": HUMAN}),
    ],
    ids=["url", "yaml", "ini", "json", "python", "xml", "long"],
)
def test_small_settings_files_with_credentials_stay_out(content):
    assert holds_key(content.encode())


@pytest.mark.parametrize(
    "content",
    [
        "user,password,token\nada,,the\n",
        "db:\n  password: ${DB_PASSWORD}\n  key: customer_id\n",
        "import os\ndef connect(password: str):\n    return open_db(password=password)\n",
        "password = os.environ['DB_PASSWORD']\n",
        "API_KEY=your-key-here\nDB_PASS=\n",
        "Secret: the butler did it.\nPass --password to set it.\n",
        json.dumps([{"token": made_up(20, n)} for n in range(9)]),
    ],
    ids=["csv", "yaml", "module", "script", "example", "prose", "records"],
)
def test_files_that_only_mention_credentials_are_kept(content):
    assert not holds_key(content.encode())


def test_the_detector_is_imported_only_for_text_that_could_hold_a_key():
    code = (
        "import sys; from agentkernel.core.secrets import redact\n"
        "redact('mean_body_mass_by_species_and_sex ' + 'ab12' * 8); print('detect_secrets' in sys.modules)\n"
        f"print(redact('gh' + 'p_{made_up(36)}'))"
    )
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert output.split() == ["False", "[secret]"]
