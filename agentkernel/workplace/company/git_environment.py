"""Configures git, in the team's terminal, to reach this run's company under the intranet's name."""

import base64
import os
from collections.abc import Iterator
from contextlib import contextmanager

from agentkernel.workplace.company.records import HOST
from agentkernel.workplace.company.session import CompanyLike


@contextmanager
def git_signed_in(company: CompanyLike, login: str) -> Iterator[None]:
    """Sign git in through environment variables, so that no clone holds a port or a password."""
    url, person = company.serve(), company.login(login).person
    key = base64.b64encode(f"{login}:{company.password(login)}".encode()).decode()
    settings = {
        # As a proxy, the server stays out of git's messages, which are then the same in every run.
        f"http.http://{HOST}/.proxy": url,
        f"http.http://{HOST}/.extraHeader": f"Authorization: Basic {key}",
        "user.name": person.name,
        "user.email": person.email,
    }
    given = os.environ.get("GIT_CONFIG_COUNT", "")
    first = int(given) if given.isdecimal() else 0
    variables = {"GIT_CONFIG_COUNT": str(first + len(settings)), "GIT_TERMINAL_PROMPT": "0"}
    for place, (name, value) in enumerate(settings.items(), first):
        variables |= {f"GIT_CONFIG_KEY_{place}": name, f"GIT_CONFIG_VALUE_{place}": value}
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)
