import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import psutil
import pytest

import agentkernel as ak
from agentkernel.evals.trials.shared_services import RateLimiter, local_rate_limit_state
from agentkernel.models.local.model import _clients, server_of
from agentkernel.models.specs import resolve
from tests.support.chat_server import ChatServer, Refuse
from tests.support.scripts import DONE, Script, block, plan
from tests.support.trials import coding, evaluate

pytestmark = pytest.mark.usefixtures("warm_templates")
KEY = "a-key-for-the-test-server-1"


@pytest.fixture
def tiny(tiny_gguf):
    yield f"local:{tiny_gguf}"
    while _clients:
        _clients.popitem()[1].server.stop()


def served(body):
    purpose = body.get("response_format", {}).get("json_schema", {}).get("name")
    return {"plan": plan(), "progress": DONE}.get(purpose, block("print(1)"))


def test_workers_and_scorers_share_the_starters_embedded_model(tiny, tiny_gguf):
    def ask(_):
        return resolve(tiny).complete(ak.Request("answer", "A", [{"role": "user", "content": "a"}], None, 3))

    def scorer(answer):
        with ThreadPoolExecutor(3) as threads:  # as a network asks
            reply, *_ = threads.map(ask, range(3))
        endpoint = server_of(tiny_gguf).endpoint()
        seen = {"url": endpoint.url, "children": len(psutil.Process().children())}
        return ak.Score(float(reply.tokens_out == 3), details=seen)

    team = Script(answer=lambda request: ask(request).text).team()
    df = evaluate([coding(n, scorer=scorer) for n in range(2)], team, workers=2).df
    assert list(df.score) == [1, 1], list(df.error)
    assert set(df.url) == {_clients[tiny_gguf].server.endpoint().url}
    assert set(df.children) == {0}


def test_an_ablation_keeps_its_name_once_the_model_has_loaded(tiny):
    before = list(ak.ablations(Script().team(), models={"Coder": tiny}))
    resolve(tiny).prepare()
    assert list(ak.ablations(Script().team(), models={"Coder": tiny})) == before


def test_a_model_that_cannot_load_is_each_rows_error(tmp_path):
    (broken := tmp_path / "broken.gguf").write_bytes(b"GGUF" + bytes(100))
    row = evaluate([coding("a")], ak.Team(f"local:{broken}")).df.iloc[0]
    assert row.status == "failed"
    assert "broken.gguf" in row.error


def test_workers_keep_a_rate_limit_together_and_no_key_is_stored(tmp_path):
    times = []

    def answer(body):
        times.append(time.time())
        return Refuse(429, "Slow down", {"retry-after": "0.1"}) if len(times) == 1 else served(body)

    with ChatServer(answer) as server:
        team = ak.Team(ak.OpenAI("any", server.url, KEY), ["Coder", "ComputerTerminal"])
        started = time.time()
        tasks = [ak.Task(n, f"The key is {KEY}", "1") for n in range(2)]
        df = evaluate(tasks, team, workers=2, requests_per_minute=300, workspace=tmp_path).df
    assert list(df.status) == ["done", "done"]
    assert len(times) == 9
    assert all(moment - started >= 0.2 * earlier for earlier, moment in enumerate(times))
    assert {headers["Authorization"] for headers in server.headers} == {f"Bearer {KEY}"}
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_requests_are_spaced_and_one_refusal_holds_everyone(monkeypatch):
    clock = [1000.0]
    monkeypatch.setattr(time, "time", lambda: clock[0])
    state = local_rate_limit_state()
    workers, sent = [RateLimiter(state, 60), RateLimiter(state, 60)], []
    for tick in range(12):
        clock[0] = 1000 + tick / 4
        sent += [clock[0] for pace in workers if not pace.claim("one")]
    assert [later - earlier for earlier, later in pairwise(sent)] == [1, 1]
    workers[0].delay("one", 30)
    assert workers[1].claim("one") == 30
    assert workers[1].claim("another") == 0
