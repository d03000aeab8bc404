"""An employee's own steps: the morning and the evening, the cognitive tools, replies and summaries."""

from typing import Any

from agentkernel.core.step import Step
from agentkernel.core.text import counted, fit
from agentkernel.memory.summaries import summarise
from agentkernel.models.base import MalformedReply
from agentkernel.models.parsing import flag, require
from agentkernel.workplace.day import clock, replies
from agentkernel.workplace.day.shift import Shift
from agentkernel.workplace.day.staff import Job

_NAMED = 30


def morning(shift: Shift) -> Step:
    """A tiered memory starts the day's notes afresh, from the last day's summary and what bears on today."""
    person, rules, recall = shift.person, shift.rules, shift.premises.recall
    day = clock.day_of(shift.minute)
    lessons = fit(recall.latest(person.name, "reflection"), shift.room // 16) if rules.cognitive_tools else ""
    jobs = sorted(person.open_jobs(shift.minute), key=lambda job: job.urgency)
    notes = []
    if rules.tiered_memory:
        about = " ".join(job.title for job in jobs[:_NAMED])
        notes = list(filter(None, [recall.latest(person.name, "summary"), *shift.known(about)]))
    lines = [f"Day {day} begins, with {counted(len(jobs), 'open task')}.", *notes, lessons]
    return shift.step("morning", "\n".join(filter(None, lines)), day=day, lessons=lessons, notes=notes)


def evening(shift: Shift) -> Step:
    person, rules = shift.person, shift.rules
    groups = {
        status: [job.task.id for job in person.today if job.status == status]
        for status in ("done", "set aside")
    }
    groups["still to do"] = [name for name, job in person.jobs.items() if _is_left(job, shift.minute)]
    sentences = (f"{status.capitalize()}: {_some(names)}." for status, names in groups.items() if names)
    summary = " ".join([f"Day {person.day}.", *sentences])
    remember = [shift.record(summary, "summary")] if rules.tiered_memory else []
    lessons: list[str] | None = []
    if rules.cognitive_tools and person.today:
        most = 1 if shift.is_small else 3
        lessons = shift.ask(
            "reflect",
            lambda fields: replies.lines(fields, "lessons", most),
            {"lessons": replies.several(replies.text(shift.is_small), most)},
            notes=shift.notes(),
            summary=summary,
        )
        remember += [shift.record(" ".join(lessons), "reflection")] if lessons else []
    content = shift.masked("\n".join([summary, *(lessons or ())]))
    return shift.step("evening", content, lessons is not None, remember=remember)


def wants_outline(shift: Shift, job: Job) -> bool:
    """A small model is slow, and its worker plans anyway, so it makes one only after a failure."""
    is_due = shift.rules.cognitive_tools and job.outline is None and not job.reply
    return is_due and (job.attempts > 0 or not shift.is_small)


def outline(shift: Shift, job: Job) -> Step:
    most = 3 if shift.is_small else 6
    steps = shift.ask(
        "outline",
        lambda fields: replies.lines(fields, "steps", most),
        {"steps": replies.several(replies.text(shift.is_small), most)},
        task=job.task.prompt,
        failure=job.note,
        advice=job.advice,
    )
    content = "\n".join(f"{number}. {text}" for number, text in enumerate(steps or (), 1))
    return shift.step("outline", content or "No outline.", steps is not None, job, outline=steps or [])


def track(shift: Shift) -> Step:
    job = shift.person.untracked
    assert job
    # A small model's "facts" are mostly its own echo, and would be recalled as if they were true.
    has_facts = shift.rules.tiered_memory and not shift.is_small

    def read(fields: dict[str, Any]) -> tuple[str, list[str]]:
        require(fields, "note")
        facts = replies.lines(fields, "facts", 3) if has_facts and fields.get("facts") else []
        return shift.masked(replies.line(fields, "note")), facts

    fields = {"note": replies.text(shift.is_small)}
    fields |= {"facts": replies.several(replies.text(False), 3)} if has_facts else {}
    said = shift.ask("track", read, fields, job=job, has_facts=has_facts)
    note, facts = said or ("", [])
    remember = [shift.record(fact, "fact") for fact in facts]
    content = shift.masked("\n".join([note or "No note.", *facts]))
    return shift.step("track", content, said is not None, job, note=note, remember=remember)


def reply(shift: Shift) -> Step:
    """Answer a colleague, or put the question off until there is more to go on."""
    letter = shift.person.questions[0]
    question = shift.masked(letter["text"])

    def read(fields: dict[str, Any]) -> str:
        require(fields, "later")
        answer = "" if flag(fields, "later") else replies.line(fields, "answer")
        if not answer and not flag(fields, "later"):
            raise MalformedReply('Give an "answer", or set "later" to true.')
        return answer

    answer = shift.ask(
        "reply",
        read,
        {"later": {"type": "boolean"}, "answer": replies.text(False)},
        notes=shift.notes(),
        facts=shift.known(question),
        sender=letter["sender"],
        question=question,
    )
    return shift.step("reply", answer or f"The answer to {letter['sender']} has to wait.", bool(answer))


def summary(shift: Shift) -> Step:
    """Down to half the room, so that the next is a while off."""
    room, prompts = shift.notes_room // 2, shift.premises.workday.prompts
    result = summarise(
        shift.person.notes, room, ask=lambda prompt: shift.put("summary", prompt, str), prompts=prompts
    )
    is_kept = result.left_out and shift.rules.tiered_memory
    remember = [shift.record("\n".join(result.left_out), "summary", importance=0.2)] if is_kept else []
    return shift.step("summary", result.text, method=result.method, remember=remember)


def _is_left(job: Job, minute: int) -> bool:
    return job.arrives <= minute and job.status != "set aside"


def _some(names: list[str]) -> str:
    return ", ".join(names[:_NAMED]) + f" and {len(names) - _NAMED} more" * (len(names) > _NAMED)
