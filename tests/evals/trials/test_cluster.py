import os
import threading
import time

import psutil
import pytest

import agentkernel as ak
from agentkernel.models.local.model import server_of
from tests.evals.trials.test_sharing import served
from tests.support.chat_server import ChatServer
from tests.support.trials import coding, evaluate, eventually, has_ended, printed

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            local_directory=folder,
            env={"XDG_CONFIG_HOME": str(folder)},
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_a_killed_workers_trial_runs_again_and_files_travel_with_it(client, tmp_path):
    (data := tmp_path / "data.txt").write_text("given")
    pid = tmp_path / "pid"
    hang_once = (
        f"import os, time\nif not os.path.exists({str(pid)!r}):\n"
        f"    print(os.getpid(), file=open({str(pid)!r}, 'w'), flush=True); time.sleep(600)\n"
        "print(open('data.txt').read())"
    )

    def kill_its_worker():
        eventually(lambda: pid.exists() and pid.read_text())
        data.unlink()  # the second try can only have it from the order
        workers = client.run(os.getpid).values()
        trial = psutil.Process(int(pid.read_text()))
        next(parent for parent in trial.parents() if parent.pid in workers).kill()

    threading.Thread(target=kill_its_worker, daemon=True).start()
    tasks = [coding("first"), coding("victim", hang_once, files=[data]), coding("last")]
    df = evaluate(tasks, client=client).df
    assert list(df.score) == [1, 1, 1], list(df.error)
    assert printed(df.run_id[1]) == "given" and len(ak.runs(trials=True)) == 3
    assert (ak.load(df.run_id[1]).workspace / "data.txt").read_text() == "given"
    eventually(lambda: has_ended(pid.read_text()))
    client.wait_for_workers(2)
    assert not any(client.run(lambda: len(psutil.Process().children())).values())
    assert list(evaluate(tasks[:1]).df.run_id) == [df.run_id[0]]


def test_workers_share_a_rate_limit_and_one_embedded_model(client, tiny_gguf):
    times = []

    def scorer(answer):
        return ak.Score(1, details={"url": server_of(tiny_gguf).endpoint().url})

    with ChatServer(lambda body: times.append(time.time()) or served(body)) as server:
        team = ak.Team(ak.OpenAI("any", server.url), ["Coder", "ComputerTerminal"])
        started, tasks = time.time(), [coding(n, scorer=scorer) for n in range(2)]
        df = evaluate(tasks, team, client=client, requests_per_minute=200).df
    assert list(df.score) == [1, 1], list(df.error)
    assert len(times) == 8 and all(moment - started >= 0.3 * earlier for earlier, moment in enumerate(times))
    assert df.url.nunique() == 1
    assert sum(client.run(lambda: len(psutil.Process().children())).values()) == 1
