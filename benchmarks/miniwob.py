"""WebSurfer's success on MiniWoB++: python -m benchmarks.miniwob --model local

The tasks were chosen by rule before any result was seen: of the package's pages whose names begin with
click-, enter-, focus- or login-, in alphabetical order, `--tasks` at even intervals. These are the
families whose episodes are short, so the figure says nothing about the other pages.

An episode succeeds if its raw reward is exactly 1. Only WebSurfer uses the model: a script stands in for
the Orchestrator, opens the page, and repeats the page's instruction until the episode ends or
`--actions` have been taken.
"""

import argparse
import importlib.util
import mimetypes
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import agentkernel as ak
from agentkernel.agents.web_surfer import WebSurfer
from agentkernel.models.base import Reply
from agentkernel.models.specs import resolve
from agentkernel.world.browser import Browser
from tests.support.site import Response, Site

FAMILIES = ("click-", "enter-", "focus-", "login-")
PAGES = Path(importlib.util.find_spec("miniwob").origin).parent / "html"

# The page starts its own episode and reports to the server, so the agent needs no way to run scripts.
STARTER = """<script>addEventListener("load", () => setTimeout(() => {
  const tell = data => fetch("/report?" + new URLSearchParams(data)), end = core.endEpisode;
  core.endEpisode = (...args) => { end(...args); tell({reward: WOB_RAW_REWARD_GLOBAL}); };
  core.EPISODE_MAX_TIME = 3600000;
  Math.seedrandom(SEED);
  core.startEpisodeReal();
  core.hideDisplay();
  tell({instruction: core.getUtterance()});
}))</script>"""


@dataclass
class Episode:
    instruction: str
    reward: float | None
    actions: list[str]
    error: str


def chosen(count):
    names = sorted(path.stem for path in PAGES.glob("miniwob/*.html") if path.name.startswith(FAMILIES))
    count = min(count, len(names))
    return [names[index * len(names) // count] for index in range(count)]


def serve():
    def file(path):
        kind = mimetypes.guess_type(path)[0] or "text/plain"
        return lambda _: Response(path.read_bytes(), headers={"Content-Type": kind})

    files = {f"/{path.relative_to(PAGES).as_posix()}": file(path) for path in PAGES.rglob("*.*")}
    return Site({**files, "/report": ""})


class OpensThePage:
    """Makes WebSurfer's first reply, which only opens the task, without spending the model on it."""

    def __init__(self, model, url):
        self.model, self.url = model, url

    def __getattr__(self, name):
        return False if name == "reusable" else getattr(self.model, name)

    def complete(self, request):
        url, self.url = self.url, None
        return Reply(f'{{"action": "visit", "url": "{url}"}}') if url else self.model.complete(request)


def play(site, model, task, seed, actions):
    def reported(name):
        return next((r.query[name] for r in site.requests if r.path == "/report" and name in r.query), None)

    def orchestrate(request):
        if request.purpose == "plan":
            return {"facts": [], "plan": [{"agent": "WebSurfer", "goal": instruction}]}
        state = {"reason": "", "done": False, "looping": False, "progressing": True}
        return {**state, "next_agent": "WebSurfer", "instruction": instruction}

    html = (PAGES / "miniwob" / f"{task}.html").read_text(encoding="utf-8")
    url = site.page(html + STARTER.replace("SEED", str(seed)), f"/miniwob/{task}.html")
    site.requests.clear()
    with tempfile.TemporaryDirectory() as folder:
        with Browser(folder, allow=[site.url]) as browser:
            browser.visit(url)
        instruction = reported("instruction")
        team = ak.Team(
            ak.Scripted(orchestrate),
            agents=[WebSurfer(allow=[site.url], search=lambda query: [])],
            models={"WebSurfer": OpensThePage(model, url)},
            ask="never",
            max_rounds=actions + 2,
            max_stalls=actions + 2,
        )
        run = team.start(instruction, namespace={}, workspace=folder)
        taken = []
        while len(taken) <= actions and reported("reward") is None and run.status == "ready":
            if (step := run.step()).agent == "WebSurfer":
                taken.append(step.content.partition("\n")[0])
        run.close()
    reward, error = reported("reward"), run.reason if run.status == "failed" else ""
    return Episode(instruction, None if reward is None else float(reward), taken[1:], error)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", required=True, help="a model spec, such as local")
    parser.add_argument("--tasks", type=int, default=20)
    parser.add_argument("--actions", type=int, default=3, help="the most that an episode may take")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    model, tasks, started = resolve(options.model), chosen(options.tasks), time.monotonic()
    solved = errors = 0
    with serve() as site:
        for task in tasks:
            episode = play(site, model, task, options.seed, options.actions)
            solved += episode.reward == 1
            errors += bool(episode.error)
            print(
                f"{task:28} reward {episode.reward!s:5}",
                "; ".join(episode.actions),
                episode.error,
                flush=True,
            )
    print(
        f"{model.name}: {solved} of {len(tasks)} tasks, with seed {options.seed} and at most "
        f"{options.actions} actions each, in {time.monotonic() - started:.0f} s; {errors} ended in an error"
    )


if __name__ == "__main__":
    main()
