"""An employee's own steps: the morning and the evening, the cognitive tools, replies and summaries."""

from agentkernel.core.step import Step
from agentkernel.core.text import counted, fit
from agentkernel.memory.summaries import summarise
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
        count = {"count": shift.profile.lessons}
        said = shift.ask("reflect", replies.Reflection, count, notes=shift.notes(), summary=summary)
        lessons = said.lessons if said else None
        remember += [shift.record(" ".join(lessons), "reflection")] if lessons else []
    content = shift.masked("\n".join([summary, *(lessons or ())]))
    return shift.step("evening", content, lessons is not None, remember=remember)


def wants_outline(shift: Shift, job: Job) -> bool:
    is_due = shift.rules.cognitive_tools and job.outline is None and not job.reply
    return is_due and (job.attempts > 0 or shift.profile.outline_first_attempt)


def outline(shift: Shift, job: Job) -> Step:
    count = {"count": shift.profile.outline_steps}
    said = shift.ask(
        "outline", replies.Outline, count, task=job.task.prompt, failure=job.note, advice=job.advice
    )
    steps = said.steps if said else []
    content = "\n".join(f"{number}. {text}" for number, text in enumerate(steps, 1))
    return shift.step("outline", content or "No outline.", said is not None, job, outline=steps)


def track(shift: Shift) -> Step:
    job = shift.person.untracked
    assert job
    has_facts = shift.rules.tiered_memory and shift.profile.records_facts
    output = replies.TaskNoteWithFacts if has_facts else replies.TaskNote
    said = shift.ask("track", output, {}, job=job, has_facts=has_facts)
    note = shift.masked(said.note) if said else ""
    facts = said.facts if isinstance(said, replies.TaskNoteWithFacts) else []
    remember = [shift.record(fact, "fact") for fact in facts]
    content = shift.masked("\n".join([note or "No note.", *facts]))
    return shift.step("track", content, said is not None, job, note=note, remember=remember)


def reply(shift: Shift) -> Step:
    """Answer a colleague, or put the question off until there is more to go on."""
    letter = shift.person.questions[0]
    question = shift.masked(letter["text"])
    said = shift.ask(
        "reply",
        replies.ColleagueReply,
        {},
        notes=shift.notes(),
        facts=shift.known(question),
        sender=letter["sender"],
        question=question,
    )
    answer = said.answer if said and not said.later else ""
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
