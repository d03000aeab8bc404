"""Which variables are taken for credentials. Every value here is made up."""

import argparse
import collections
import configparser
import dataclasses
import functools
import hashlib
import json
import types
import urllib.request
import uuid
from pathlib import Path

import pydantic
import pytest
import requests
import sqlalchemy

from agentkernel.core.secrets import known_keys, redact, remember_variables
from tests.support.keys import RANDOM, everything_kept, made_up, no_keys  # noqa: F401
from tests.support.scripts import Script, block, text_of

HEX = hashlib.md5(b"made up").hexdigest()
ID = str(uuid.UUID(HEX))
HUMAN = "Tulip" + "-garden42"


@dataclasses.dataclass(slots=True)
class Warehouse:
    account: str
    password: str


class Settings(pydantic.BaseModel):
    region: str = "eu"
    client_secret: pydantic.SecretStr


def parser(secret):
    made = configparser.ConfigParser()
    made.read_dict({"mail": {"host": "smtp.test", "passwd": secret}})
    return made


def session(secret):
    made = requests.Session()
    made.headers["X-Auth-Token"] = secret
    return made


def defined(source, name):
    exec(source, namespace := {"__name__": "__main__"})
    return namespace[name]


Login = collections.namedtuple("Login", "user pw")

CREDENTIALS = [
    ("warehouse", HUMAN, lambda s: Warehouse("acme", s)),
    ("conf", RANDOM, lambda s: Settings(client_secret=s)),
    ("ini", HUMAN, parser),
    ("http", RANDOM, session),
    ("me", HUMAN, lambda s: Login("me", s)),
    ("url", HUMAN, lambda s: sqlalchemy.URL.create("postgresql", "me", s, "db.test")),
    ("basic", HUMAN, lambda s: requests.auth.HTTPBasicAuth("me", s)),
    ("args", RANDOM, lambda s: argparse.Namespace(lr=0.1, wandb_key=s)),
    ("request", RANDOM, lambda s: urllib.request.Request("http://x.test", headers={"Api-Key": s})),
    ("storage_options", RANDOM, lambda s: {"key": "minio", "secret": s}),
    ("proxies", HUMAN, lambda s: {"https": f"http://me:{s}@proxy.test:3128"}),
    ("cache", HUMAN, lambda s: f"redis://:{s}@cache.test:6379/0"),
    ("odbc", HUMAN, lambda s: f"DRIVER={{ODBC Driver 18}};SERVER=db.test;Uid=me;Pwd={s};"),
    ("azure", made_up(86) + "==", lambda s: f"AccountName=acme;AccountKey={s};EndpointSuffix=x.test"),
    ("signed", made_up(44), lambda s: f"https://acme.blob.test/a.csv?sv=2024&sig={s}"),
    ("params", HEX, lambda s: {"q": "Oslo", "appid": s}),
    ("WEATHER_KEY", HEX, str),
    ("mapboxToken", made_up(40), str),
    ("sf_pw", HUMAN, str),
    ("SNOWFLAKE_PASS", HUMAN, str),
    ("signing_secret", RANDOM, str.encode),
    ("creds", HUMAN, lambda s: ["me", s]),
    ("api_keys", RANDOM, lambda s: {"maps": s}),
    ("cookies", RANDOM, lambda s: {"sessionid": s}),
    ("header_list", RANDOM, lambda s: [("Authorization", f"Token {s}")]),
    ("raw", RANDOM, lambda s: json.dumps({"client_id": "app", "client_secret": s})),
    ("profile", HUMAN, lambda s: f"target: dev\nuser: me\npassword: {s}\n"),
    ("command", HUMAN, lambda s: f"curl -u me:{s} https://x.test"),
    ("argv", HUMAN, lambda s: ["mysqldump", "--password", s, "shop"]),
    ("hook", made_up(24), lambda s: "https://hooks.slack.com/" + f"services/T0AB1/B0CD2/{s}"),
    ("pay", "sk_" + "live_" + made_up(60), str),
    ("mailer", "SG" + f".{made_up(22)}.{made_up(43)}", str),
    ("kaggle", HEX, lambda s: {"username": "me", "key": s}),
    ("Config", HUMAN, lambda s: defined(f"class Config:\n    SECRET_KEY = {s!r}", "Config")),
    ("connect", HUMAN, lambda s: defined(f"def connect(user='me', password={s!r}): pass", "connect")),
    ("login_as", HUMAN, lambda s: functools.partial(print, password=s)),
    ("frozen", HUMAN, lambda s: types.MappingProxyType({"password": s})),
    ("oracle", HUMAN, lambda s: f"scott/{s}@db.test:1521/shop"),
    ("slashed", "ab/" + RANDOM, lambda s: f"postgresql://me:{s}@db.test/shop"),
    ("db_password", "tulips.in.june", str),
    ("spark_options", HUMAN, lambda s: {"spark.hadoop.fs.s3a.secret.key": s}),
]

ORDINARY = [
    ("key", "customer_id"),
    ("key", ID),
    ("key", "exports/2024/part-00017.parquet"),
    ("sort_key", "created_at_2024"),
    ("primary_key", ID),
    ("cache_key", HEX),
    ("s3_key", "raw/dt=2024-05-01/events"),
    ("api_key_name", "OPENAI_API_KEY"),
    ("date_key", "20240501T120000Z"),
    ("metric_key", "eval_top5_accuracy_macro"),
    ("model_key", "resnet50_imagenet1k_v2"),
    ("pwd", str(Path.cwd())),
    ("pwd", "C:\\Users\\me\\Documents"),
    ("tokens", ["the", "password", "is", "covid19vaccine"]),
    ("token", "internationalization"),
    ("token", "covid19vaccine2021x"),
    ("eos_token", "<|endoftext|>"),
    ("pad_token", "<|reserved_special_token_250|>"),
    ("next_page_token", made_up(30)),
    ("max_tokens", 512),
    ("passes", ["first", "second"]),
    ("first_pass", "draft"),
    ("render_pass", "shadow2d"),
    ("bypass", "A1road"),
    ("pair", ("secret", "garden")),
    ("bigram", ("password", "reset")),
    ("columns", ["username", "password", "last_login"]),
    ("dtypes", {"user": "string", "password": "string"}),
    ("renames", {"pwd": "password_hash", "usr": "user"}),
    ("counts", collections.Counter({"secret": 3, "password": 9})),
    ("author", ("Ada", "Lovelace")),
    ("login", ("2024-01-01", "2024-02-01")),
    ("auth", "oauth2"),
    ("run_id", ID),
    ("commit", hashlib.sha1(b"x").hexdigest()),
    ("checksums", {"a.csv": HEX}),
    ("model_name", "meta-llama/Meta-Llama-3.1-8B-Instruct"),
    ("file", "sk-learn_Results2024Q1_v2Final.xlsx"),
    ("video", "https://www.youtube.test/watch?v=dQ4w9WgXcQ1&list=PL9aB8cD7eF6gH5iJ4"),
    ("page", "https://medium.test/@ada/notes-4f2a9c1b7e3d"),
    ("remote", "ssh://git@host.test:22/acme/repo.git"),
    ("template", "postgresql://{user}:{password}@{host}/db"),
    ("query", "SELECT id FROM users WHERE password = :password AND token = ?"),
    ("prompt", "Enter your password: "),
    ("csv_text", "user,password,age\nada,,36\n"),
    ("dna", "ACCA" + "GTTGACCATGCAGTCA"),
    ("region", "ASIA" + "PACIFICNORTHEAST"),
    ("credentials_path", "~/.config/app/credentials.json"),
    ("credentials", "service-account.json"),
    ("secret_name", "prod/db/password"),
    ("password_policy", {"min_length": 12, "password": "required"}),
    ("api_key", ""),
    ("API_KEY", "YOUR_API_KEY"),
    ("fetch_options", {"credentials": "same-origin"}),
    ("event", {"key": "ArrowDown", "code": "Numpad2"}),
    ("records", [{"token": hashlib.md5(bytes([n])).hexdigest(), "n": n} for n in range(5)]),
    ("doc", "Args:\n    password: The password to use.\n    api_key: Optional[str]\n"),
    ("doctor", {"name": "Ada", "credentials": "MD, PhD"}),
    ("is_secret", "maybe"),
    ("profile_url", "http://localhost:8888/users/ada@home.test"),
    ("song", {"key": "C#m7", "tempo": 120}),
]


@pytest.mark.parametrize(("name", "secret", "make"), CREDENTIALS, ids=[case[0] for case in CREDENTIALS])
@pytest.mark.parametrize("task", ["What is 1+1?", "Look at {}"], ids=["unrelated", "named"])
def test_a_credential_reaches_neither_the_model_nor_the_store(name, secret, make, task):
    script = Script(code=block(f"print({name}, getattr({name}, '__dict__', ''))"))
    namespace = {name: make(secret), "notes": ["kept as it is"] * 300}
    run = script.team().start(task.format(name), namespace=namespace).finish()
    assert run.status == "done"
    assert b"kept as it is" in everything_kept()
    assert secret[-10:] not in "".join(map(text_of, script.requests))
    assert secret[-10:].encode() not in everything_kept()


@pytest.mark.parametrize(("name", "value"), ORDINARY, ids=[case[0] for case in ORDINARY])
def test_ordinary_data_is_kept_and_printed(name, value):
    keys = known_keys()
    assert remember_variables({name: value}) == []
    assert redact(repr(value)) == repr(value)
    assert not any(key in repr(value) for key in known_keys() - keys)
