"""Makes paused-workdays.zip: workdays that a release left in the middle of a task. Never make it again.

Run it in an empty folder, with the release first on the path.
"""

import zipfile

import agentkernel as ak
from agentkernel.workplace import WorkTask
from tests.support.scripts import DONE, block, go_on
from tests.support.workdays import Office, last, until, writers


def in_two_parts():
    """A task whose second block needs the variable and the file of its first."""
    first = block("x = 40; open('half.txt', 'w').write('2'); print('halfway')")
    second = block("open('out.txt', 'w').write(f'total {x + int(open(\"half.txt\").read())}')")
    office = Office(
        code=lambda request: second if "halfway\n" in last(request).partition("Output:")[2] + "\n" else first,
        progress=lambda request: DONE if "out.txt (created)" in last(request) else go_on("The rest"),
    )
    return office.workday([WorkTask("A", "Add them", output="Shared/out.txt", expect={"total": 42})])


def flat_with_a_question():
    """Ada's one worker leaves a task that waits for Ben, and takes another."""
    prompts = {"A": "Ask ben: What is the rate?", "B": "Run: y = 2", "C": "Run: print(y)"}
    tasks = [WorkTask(name, prompt, employee="ada") for name, prompt in prompts.items()]
    return writers(reply={"later": False, "answer": "Five"}).workday(tasks, ["ada", "ben"], flat=True)


def with_an_approval():
    return Office().workday(["Run: print(6 * 7)"], team={"ask": "always"})


WORKDAYS = {each.__name__: each for each in (in_two_parts, flat_with_a_question, with_an_approval)}

if __name__ == "__main__":
    for name, workday in WORKDAYS.items():
        until(workday().start(name=name), lambda step: step.kind == "execute").close()
    ak.store_size()  # which also empties the write-ahead log
    with zipfile.ZipFile("paused-workdays.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(".agentkernel/store.db")
