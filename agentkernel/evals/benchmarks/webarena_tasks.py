"""WebArena (arXiv 2307.13854): errands on sites that the user hosts."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any

from agentkernel.core.errors import UsageError
from agentkernel.core.prompts import Prompts
from agentkernel.core.run import Run
from agentkernel.core.text import counted
from agentkernel.evals.benchmarks.browsing import SiteSurfer, open_pages, with_surfer
from agentkernel.evals.benchmarks.data_files import Overrides, find, tasks_from
from agentkernel.evals.benchmarks.webarena_checks import Checks, Spec
from agentkernel.evals.benchmarks.webarena_helpers import Shop
from agentkernel.evals.tasks.records import TaskRecord, read_records
from agentkernel.evals.tasks.task import AnyPath, Task
from agentkernel.models.base import Model
from agentkernel.models.specs import resolve
from agentkernel.team.team import Team
from agentkernel.world.browser.guard import Endpoint
from agentkernel.world.documents.errors import warn

_SOURCE = "WebArena (the web-arena-x/webarena repository on GitHub)"
_SITES = ("shopping", "shopping_admin", "gitlab", "reddit", "map", "wikipedia", "homepage")
_PLACEHOLDER = re.compile(r"__([A-Z]+(?:_[A-Z]+)*)__")


def webarena(
    folder: AnyPath,
    sites: Mapping[str, str] | None = None,
    *,
    auth: AnyPath | None = None,
    judge: str | Model | None = None,
    shop_login: tuple[str, str] | None = None,
    prompts: Overrides = None,
) -> list[Task]:
    """The tasks that need no other sites than `sites`, which maps names such as "gitlab" to your URLs.

    `auth` is the folder of cookie files, `judge` the model for fuzzy matches, and `shop_login` the name
    and password of the shop's administrator, with which some checks read its orders and reviews.

    `folder` holds config_files/test.raw.json. By default, `sites` comes from environment variables such as
    GITLAB, and `auth` is the folder .auth that WebArena's auto_login.py makes. The browser can reach only
    `sites`, so add any other host that the pages need, under any name.

    A task passes if all its `string_match`, `url_match` and `program_html` checks do. We depart from the
    original in these ways:

    - A `func:` string is never run as Python. A helper other than the five published ones gives a missing
      score.
    - `fuzzy_match` uses our own rubric, and a failure of the judge gives a missing score.
    - A page is read once it has settled, not after 3 seconds. An unreachable page gives a missing score.
    - A one-character answer is matched as a whole word by a regular expression, not by NLTK's tokenizer.
    """
    path = find(folder, "config_files", ["test.raw.json"], _SOURCE)
    urls, wording, model = _urls(sites), Prompts(prompts), resolve(judge)
    shop = Shop(urls.get("shopping", ""), _login(shop_login))
    root = path.resolve().parent.parent if path.resolve().parent.name == "config_files" else path.parent
    cookies, storage_in = Path(auth).expanduser() if auth else root / ".auth", cache(_storage)

    def task(raw: TaskRecord) -> Task:
        record = replace(raw, fields=_filled(raw.fields, urls))
        intent, own = record.text("intent"), {name: urls[name] for name in _sites(record)}
        storage = None
        if name := record.optional_text("storage_state"):
            file = cookies / PureWindowsPath(name).name
            if (storage := storage_in(file)) is None:
                raise record.error(
                    "storage_state",
                    f"needs the cookie file {file}, which is missing or malformed. Make it with WebArena's "
                    "browser_env/auto_login.py, or name its folder: auth=.",
                )
        return Task(
            record.text("task_id"),
            wording.render("webarena", intent=intent, sites=own),
            inputs=Sites(tuple(urls.values()), _start_urls(record), storage),
            scorer=Checks(Spec.of(record), intent, model, shop, wording.overrides),
            tags={"sites": "+".join(own), **_template(record)},
        )

    records = read_records(path)
    hosted = [record for record in records if _needs(record) <= urls.keys()]
    if lacking := ", ".join(sorted({name for record in records for name in _needs(record)} - urls.keys())):
        if not hosted:
            raise UsageError(
                f"Every task in {path} needs a site that was not given. Add to sites: {lacking}."
            )
        warn(
            path.name,
            [f"{counted(len(records) - len(hosted), 'task')} left out, for want of these sites: {lacking}."],
        )
    return tasks_from(path, hosted, task)


@dataclass(frozen=True)
class Sites:
    urls: tuple[str, ...]
    start: tuple[str, ...]
    storage: Mapping[str, Any] | None = field(repr=False)

    def equip(self, driver: Any) -> Team:
        return with_surfer(driver, SiteSurfer(self.urls, {"url": self.start[0], "storage": self.storage}))

    def begin(self, run: Run) -> None:
        open_pages(run, self.start)


def _urls(sites: Any) -> dict[str, str]:
    if sites is None:  # the variables that WebArena's own scripts read
        sites = {name: url for name in _SITES if (url := os.environ.get(name.upper()))}
    if not isinstance(sites, Mapping) or not sites:
        raise UsageError(
            'Say where your WebArena sites are, as in sites={"gitlab": "http://localhost:8023"}. '
            f"Their names: {', '.join(_SITES)}."
        )
    urls = {}
    for name, given in sites.items():
        url = str(given).strip().rstrip("/")
        url = url if "://" in url else f"http://{url}"
        if not re.fullmatch(r"https?://\S+", url) or not Endpoint.of(url).host:
            raise UsageError(f"The site {name!r} needs a URL such as http://localhost:7770, not {given!r}.")
        urls[str(name).strip("_ ").lower()] = url
    return urls


def _login(given: Any) -> tuple[str, str] | None:
    if given is not None and not (isinstance(given, tuple | list) and len(given) == 2):
        raise UsageError("shop_login is a name and a password, in a tuple.")
    return None if given is None else (str(given[0]), str(given[1]))


def _sites(record: TaskRecord) -> list[str]:
    return [str(name).lower() for name in record.need("sites", list, "a list of names")]


def _needs(record: TaskRecord) -> set[str]:
    return {*_sites(record), *map(str.lower, _PLACEHOLDER.findall(json.dumps(record.fields)))}


def _filled(value: Any, urls: Mapping[str, str]) -> Any:
    if isinstance(value, Mapping):
        return {key: _filled(item, urls) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, urls) for item in value]
    return _PLACEHOLDER.sub(lambda found: urls[found[1].lower()], value) if isinstance(value, str) else value


def _start_urls(record: TaskRecord) -> tuple[str, ...]:
    urls = tuple(url.strip() for url in record.text("start_url").split("|AND|"))
    if not all(url.startswith(("http://", "https://")) for url in urls):
        raise record.error("start_url", f"must hold web addresses, not {record.text('start_url')!r}.")
    return urls


def _storage(path: Path) -> dict[str, Any] | None:
    try:
        state = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return state if isinstance(state, dict) and isinstance(state.get("cookies"), list) else None


def _template(record: TaskRecord) -> dict[str, str]:
    """Assign a task's template to a split.

    WebArena has no split of its own. This is Magentic-One's, which keeps a template's tasks together.
    """
    if (template := record.optional_text("intent_template_id")) is None:
        return {}
    first = hashlib.md5(template.encode(), usedforsecurity=False).hexdigest()[0]
    return {"template": template, "split": "validation" if first < "8" else "test"}
