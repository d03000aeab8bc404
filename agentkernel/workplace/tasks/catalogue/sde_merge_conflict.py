"""Resolve a conflict. Both sides add a setting, and neither has the right value for a third."""

import tomllib
from contextlib import suppress
from random import Random
from typing import Any

from agentkernel.workplace.tasks import Checkpoint, Company, ServiceError, Work

PROMPT = """
Yuki's merge request in the repository `gateway` has a conflict. Resolve it without losing either side's
work, and merge it. Where the two sides disagree on a value, the engineering lead decides.
"""
SERVICES = ["code", "chat", "people"]
ACTIONS = 6


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    ours, theirs, decided = chance.sample(range(35, 120, 5), 3)
    kept = {"port": 8080, "retries": chance.randint(2, 9), "page_size": chance.randrange(20, 200, 10)}
    bram, yuki = company.login("bram").code, company.login("yuki").code
    bram.create_repo("gateway", {"limits.toml": "port = 8080\ntimeout = 30\n"}, "The public API's front door")
    retrying = f"port = 8080\ntimeout = {theirs}\nretries = {kept['retries']}\n"
    yuki.commit("gateway", "retries", {"limits.toml": retrying}, "Retry slow calls")
    request = yuki.open_merge_request("gateway", "retries", "Retry slow calls").number
    paging = f"port = 8080\ntimeout = {ours}\npage_size = {kept['page_size']}\n"
    bram.commit("gateway", "main", {"limits.toml": paging}, "Page long lists")
    company.teach(
        "bram",
        f"Neither. I measured it on Friday: make the timeout {decided}.",
        about=["timeout", "time-out", "time out", "conflict", "limits.toml"],
    )

    def limits(work: Work) -> dict[str, Any]:
        with suppress(tomllib.TOMLDecodeError, ServiceError):
            return tomllib.loads(work.after.code.read("gateway", "limits.toml"))
        return {}

    def is_merged(work: Work) -> bool:
        return work.after.code.merge_request("gateway", request).state == "merged"

    return [
        Checkpoint("The request is merged", is_merged, 1),
        Checkpoint("Both new settings are on main", lambda work: kept.items() <= limits(work).items(), 2),
        Checkpoint("The timeout is as decided", lambda work: limits(work).get("timeout") == decided, 2),
    ]
