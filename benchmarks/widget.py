"""The widget on a run of 1,000 steps. Target: the last steps cost at most 2 times what the first ones do.

A real kernel runs a scripted team for a listener that speaks the widget's protocol; the bytes are all that
the cell sends, its saved copy included. Chromium is then given the same kind of news, a step at a time.
"""

import json
import statistics
import sys
import tempfile

from playwright.sync_api import sync_playwright

from agentkernel.notebook.render import assets
from agentkernel.world.browser.chromium import find_program
from tests.support.front_end import FrontEnd
from tests.support.kernel import Kernel

TARGET = 2.0
STEPS = 1000
SAMPLE = 200
SET_UP = f"""
%load_ext agentkernel
from tests.support.scripts import program

def team():
    snippets = [f"total = sum(range({{n}}))\\nprint(total)" for n in range({STEPS // 3})]
    return program(*snippets).team(agents=["Coder", "ComputerTerminal"], max_rounds={STEPS}, share=False)
"""
# Each update is timed up to the layout that it causes.
REPLAY = """async ({ script, view, steps }) => {
    const { mount } = await import(URL.createObjectURL(new Blob([script], { type: "text/javascript" })));
    let tell;
    await mount(document.body, {
        runs: [view.id],
        view: async () => ({ ...view, length: 0, steps: [] }),
        subscribe: (listener) => void (tell = listener),
        act: async () => null,
    });
    const times = [];
    for (const step of steps) {
        await new Promise(requestAnimationFrame);
        const started = performance.now();
        tell({ id: view.id, view: { ...view, length: step.index + 1, steps: [step] } });
        document.querySelector(".ak-timeline").scrollHeight;
        times.push(performance.now() - started);
    }
    return times;
}"""


def timed(front, start):
    """The kernel's processor time, which other work on the machine does not stretch."""
    clock = "__import__('time').process_time()"
    started = front.kernel.value(clock)
    front.until_ended(start())
    return front.kernel.value(clock) - started


def bytes_by_step(front):
    """Each message is charged to the last step that had been sent."""
    sizes, step = [0] * (STEPS + 3), 0
    for message in front.messages:
        news = message["content"].get("data", {}).get("content", {}).get("news", {})
        step = news["view"]["length"] - 1 if "view" in news else step
        if step:
            sizes[step] += len(json.dumps(message["content"]))
    return sizes


def all_steps(front):
    steps, stop = [], STEPS
    while stop:
        view = front.ask("view", run=front.run, start=0, stop=stop)["result"]
        steps, stop = view["steps"] + steps, view["steps"][0]["index"]
    return view, steps


def update_times(view, steps):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=find_program()).new_page()
        page.add_style_tag(content=assets.styles("run.css", "live.css"))
        return page.evaluate(REPLAY, {"script": assets.script("mount.js"), "view": view, "steps": steps})


def main():
    with tempfile.TemporaryDirectory() as folder:
        kernel = Kernel(folder)
        try:
            kernel.run(SET_UP)
            front = FrontEnd(kernel)
            front.until_ended(front.show("import agentkernel as ak\nak.view(team().start('Warm up'))"))
            bare = timed(front, lambda: front.start("crew = team()\nteam().start('Count').finish();"))
            shown = timed(front, lambda: front.show("%%agent --team crew\nCount"))
            sizes = bytes_by_step(front)
            view, steps = all_steps(front)
        finally:
            kernel.close()
    print(
        f"{STEPS:,} steps: {bare:.1f} s of CPU bare, {shown:.1f} s with the widget ({shown / bare:.2f} times)"
    )
    ratios = []
    for name, values, average in (
        ("bytes sent per step", sizes[:STEPS], statistics.mean),
        ("ms to add a step in Chromium", update_times(view, steps), statistics.median),
    ):
        first, last = average(values[:SAMPLE]), average(values[-SAMPLE:])
        ratios.append(last / first)
        print(
            f"{name}: {first:,.1f} for the first {SAMPLE}, {last:,.1f} for the last ({ratios[-1]:.2f} times)"
        )
    return max(ratios) > TARGET


if __name__ == "__main__":
    sys.exit(main())
