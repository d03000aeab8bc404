"""How long a company takes to start and to fork, and how much memory it needs. No browser is counted."""

import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from benchmarks.timing import seconds

START_SECONDS, START_MEGABYTES, FORK_SECONDS = 2.0, 200, 0.5


def first_page() -> None:
    """What a new kernel does: the imports, the firm, the server and the home page, signed in."""
    import psutil

    import agentkernel as ak
    from agentkernel.workplace.company.intranet.auth import COOKIE, ticket

    company = ak.Company(seed=1)
    home = urllib.request.Request(company.serve(), headers={"Cookie": f"{COOKIE}={ticket(company, 'sam')}"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(home) as page:
        assert b"Hello, Sam" in page.read()
    print(psutil.Process().memory_info().rss / 1e6, time.process_time(), flush=True)


def start() -> bool:
    trials = []
    for _ in range(3):
        began = time.perf_counter()
        command = [sys.executable, "-m", "benchmarks.company", "--first-page"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
            megabytes, cpu = map(float, child.stdout.readline().split())
            trials.append((time.perf_counter() - began, megabytes, cpu))
    taken, megabytes, cpu = sorted(trials)[1]
    print(f"A new process, to the first page: {taken:.2f} s ({cpu:.2f} s of CPU), {megabytes:.0f} MB in all")
    return taken <= START_SECONDS and megabytes < START_MEGABYTES


def fork(folder: Path, messages: int) -> bool:
    import agentkernel as ak
    from agentkernel.core.run import journal_of

    company = ak.Company(seed=1)
    for number in range(messages):
        company.login().chat.send("#general", f"Message {number}")
    company.use("clone", workspace=folder, repo="ledgerlite")
    run = company.equip(ak.Team(ak.Scripted(str))).start("Work", namespace={}, workspace=folder)
    forking, past = seconds(run.fork, 5), seconds(lambda: ak.Company.of(run, at=0), 5)
    unchanged = seconds(journal_of(run).world.parts["company"].snapshot, 21)
    print(
        f"With {messages:>5,} more messages and a clone: fork {forking * 1e3:.0f} ms, "
        f"a past step's company {past * 1e3:.0f} ms, an unchanged snapshot {unchanged * 1e3:.2f} ms"
    )
    return forking <= FORK_SECONDS


if __name__ == "__main__":
    if "--first-page" in sys.argv:
        first_page()
    else:
        met = [start()]
        for count in (0, 2_000):
            with tempfile.TemporaryDirectory() as scratch:
                met.append(fork(Path(scratch).resolve(), count))
        targets = f"start in {START_SECONDS:g} s and {START_MEGABYTES} MB, fork in {FORK_SECONDS:g} s"
        print(f"Targets ({targets}): {'met' if all(met) else 'MISSED'}")
        sys.exit(not all(met))
