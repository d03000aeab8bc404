"""Where a team meets its memory: recalling for a request, showing that to a model, and keeping a success.

What is recalled goes after the part that all requests share, so that the prompt cache still hits.
Experiences are dropped when the team stalls and plans again.
"""

import warnings
from collections.abc import Sequence
from dataclasses import replace

from agentkernel.core.errors import Error
from agentkernel.core.journal import Journal
from agentkernel.core.prompts import Prompts
from agentkernel.core.step import Step
from agentkernel.core.text import one_line
from agentkernel.memory import Memory, Record, experience
from agentkernel.models.base import Message
from agentkernel.models.parsing import Block, code_blocks
from agentkernel.team.details import details_of
from agentkernel.team.experiences import experience_of

MAX_EXPERIENCE = 2_400
MAX_FACTS = 600
"""In tokens."""
_FACTS = 3


def with_memory(memory: Memory | None, journal: Journal, step: Step, replaces: Step | None = None) -> Step:
    """A step that makes a request holds what was recalled for it. Memory is read at no other time."""
    if memory is None:
        return step
    data = {key: value for key, value in step.details.items() if key != "recalled"}
    if journal.record.forked_at is not None:
        origin = replaces or journal.steps[journal.record.forked_at]
        data["memory_as_of"] = details_of(origin).get("memory_as_of", origin.started + origin.seconds)
    verb = data.get("verb")
    if (
        verb == "start"
        or "new_request" in data
        or (verb == "say" and journal.steps[-1].status in ("done", "gave_up"))
    ):
        seen = memory.copy(data["memory_as_of"]) if "memory_as_of" in data else memory
        if records := _recalled(seen, step.content):
            data["recalled"] = [vars(record) for record in records]
    return replace(step, details=data)


def _recalled(memory: Memory, task: str) -> list[Record]:
    facts = memory.search(task, kind="fact", owner="", limit=_FACTS)
    return [
        *experience.within(facts, MAX_FACTS),
        *experience.within(experience.similar(memory, task), MAX_EXPERIENCE),
    ]


def lines(step: Step) -> list[str]:
    """What was recalled at a step, for a person."""
    records = details_of(step).get("recalled", ())
    return [f"From memory ({r['kind']} {r['id']}): {one_line(r['text'], 100)}" for r in records]


def shown(
    records: Sequence[Record], prompts: Prompts, room: int, as_example: bool
) -> tuple[list[Message], str]:
    """Turns that extend the worked example, and a paragraph, in `room` tokens between them."""
    facts = experience.within([record for record in records if record.kind == "fact"], room // 3)
    room -= sum(map(experience.size, facts))
    earlier = experience.within([record for record in records if record.kind == "experience"], room)
    turns: list[Message] = []
    # A small model follows the turn that it saw last, so it gets only the best.
    if as_example and earlier and (code := _one_block(earlier[0])):
        turns = [
            {"role": "user", "content": prompts.render("recalled_example", task=earlier[0].text)},
            {"role": "assistant", "content": code},
        ]
        earlier = []
    earlier = earlier[:1] if as_example else earlier
    return turns, prompts.render("recalled", facts=facts, experiences=earlier) if facts or earlier else ""


def _one_block(record: Record) -> str | None:
    found = [code_blocks(action) if action.startswith("```") else [] for action in record.actions]
    blocks = [block for each in found for block in each]
    if not found or not all(found) or any(block.language != "python" for block in blocks):
        return None
    return str(Block("python", "\n".join(block.code for block in blocks)))


def keep(memory: Memory, journal: Journal) -> None:
    """Store the run's experience if it is `done`. A failure to do so must not cost the run."""
    try:
        if record := experience_of(journal.steps):
            experience.learn(memory, replace(record, run=journal.record.id))
    except Error as error:
        warnings.warn(f"Run {journal.record.id} is done, but was not remembered. {error}", stacklevel=2)
