"""Running tool calls through a whole team."""

from tests.support.scripts import DONE, Script, go_on, plan


def calling(*replies):
    """A script that gives each reply in a round of its own."""
    rounds = [go_on(f"Part {n}", "Tools") for n in range(2, len(replies) + 1)]
    return Script(plan=plan("Tools"), tool=list(replies), progress=[*rounds, DONE])


def start(script, *tools, namespace=None, **options):
    team = script.team(**{"agents": [], "tools": list(tools), "max_retries": 0} | options)
    return team.start("Do it", namespace={} if namespace is None else namespace).finish()


def call(tool, name, /, **arguments):
    """The step in which one call is made."""
    return start(calling({"action": name, **arguments}), tool)[2]


def result(step):
    return step.content.partition("\n")[2]
