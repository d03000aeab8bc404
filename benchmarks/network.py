"""What a network's own machinery costs.

    python -m benchmarks.network

The replies are scripted, so this says nothing of how well a model solves the tasks.
"""

import argparse
import math
import multiprocessing
import tempfile
import time
import warnings
from multiprocessing.connection import Connection

import agentkernel as ak
from agentkernel.network import generate
from benchmarks.timing import seconds
from tests.support.chat_server import ChatServer, Say

LATENCY = 0.2
TARGET = 1.5


def serve(pipe: Connection) -> None:
    """In a process of its own, as a real server is. It answers until the pipe says to stop."""

    def answer(body: dict) -> Say:
        asked = body["response_format"]["json_schema"]
        to_all = ", ".join(f'"{name}": "I join Group 1."' for name in asked["schema"]["properties"])
        return Say("Group 1" if asked["name"] == "decide" else f"{{{to_all}}}", delay=LATENCY)

    ChatServer.request_queue_size = 256
    with ChatServer(answer) as server:
        pipe.send(server.url)
        pipe.poll(None)


def against_a_server(nodes: int, rounds: int, concurrencies: list[int], folder: str) -> None:
    ours, theirs = multiprocessing.Pipe()
    server = multiprocessing.get_context("spawn").Process(target=serve, args=(theirs,), daemon=True)
    server.start()
    model = ak.OpenAI("loopback", base_url=ours.recv(), context=128_000)
    options = {"task": "coloring", "model": model, "reasoning": False}
    ak.Network(generate("ws", 4), **options, rounds=0).start(workspace=folder).finish()  # imports
    print(
        f"{nodes} nodes, {rounds} rounds, {LATENCY * 1000:.0f} ms a call (target: {TARGET} times the ideal)"
    )
    for concurrency in concurrencies:
        network = ak.Network(generate("ws", nodes), **options, rounds=rounds, concurrency=concurrency)
        run = network.start(workspace=folder)
        before = time.process_time()
        took = seconds(run.finish)
        cpu = (time.process_time() - before) / (nodes * (rounds + 1))
        assert run.status == "done", run.reason
        ideal = (rounds + 1) * math.ceil(nodes / concurrency) * LATENCY
        print(
            f"  concurrency {concurrency:>3}: {took:6.1f} s, ideal {ideal:6.1f} s, {took / ideal:.2f} times, "
            f"{cpu * 1000:.1f} ms of CPU a call"
        )
    ours.send("stop")
    server.join()


def scripted(sizes: list[int], rounds: int, folder: str) -> None:
    print(f"Scripted nodes, {rounds} rounds (the time for a message should not grow)")
    first = None
    for size in sizes:
        graph = generate("ws", size)

        def reply(request: ak.Request, graph=graph) -> dict | str:
            return "0" if request.purpose == "decide" else dict.fromkeys(graph[request.agent], "I pick 0.")

        run = ak.Network(graph, "consensus", ak.Scripted(reply), rounds=rounds).start(workspace=folder)
        took = seconds(run.finish)
        assert run.score.valid
        each = took / len(run.messages)
        first = first or each
        recording = f"replay:{ak.record(run, f'{folder}/recording.json')}"
        again = ak.Network(graph, "consensus", recording, rounds=rounds).start(workspace=folder)
        replayed = seconds(again.finish) / len(run.messages)
        assert again.score.valid
        print(
            f"  {size:>5,} nodes: {len(run.messages):>6,} messages in {took:5.1f} s, "
            f"{each * 1e6:.0f} µs each, {each / first:.2f} times the first; "
            f"replayed, {replayed * 1e6:.0f} µs each"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--nodes", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--concurrency", nargs="+", type=int, default=[8, 20, 50])
    parser.add_argument("--sizes", nargs="+", type=int, default=[100, 300, 1000])
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "Finishing this run takes")
    with tempfile.TemporaryDirectory() as folder:
        against_a_server(options.nodes, options.rounds, options.concurrency, folder)
        scripted(options.sizes, options.rounds, folder)


if __name__ == "__main__":
    main()
