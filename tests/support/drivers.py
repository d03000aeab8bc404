"""A user's driver and its scripted model, for the tests of what such a driver gets."""

from pydantic import BaseModel

import agentkernel as ak
from tests.support.scripts import text_of


class Verdict(BaseModel):
    answer: str


@ak.driver
def panel(ctx, speakers=("Ada", "Bo"), code="total = sum(prices)\nprint(total)"):
    views = yield ctx.parallel([ctx.ask(name, ctx.task) for name in speakers])
    for name, view in zip(speakers, views, strict=True):
        ctx.record("views", speaker=name, view=view)
    report = yield ctx.execute(code)
    verdict = yield ctx.ask("Judge", report.content, output=Verdict)
    return verdict.answer


def reply(request):
    """The judge repeats what the code printed."""
    if request.agent == "Judge":
        return {"answer": text_of(request).splitlines()[0]}
    return f"{request.agent} says **add** them <script>up</script>"


def started(workspace=None, **options):
    driver = panel(model=ak.Scripted(reply), **options)
    return driver.start(
        "What do the prices come to?", namespace={"prices": [10, 20, 30]}, workspace=workspace
    )
