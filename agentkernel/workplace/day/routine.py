"""An employee's own steps: the morning and the evening, messages, the cognitive tools and summaries."""

from agentkernel.core.step import Step
from agentkernel.core.text import counted, fit
from agentkernel.memory import Record
from agentkernel.memory.summaries import summarise
from agentkernel.workplace.day import clock, messaging, replies
from agentkernel.workplace.day.employee_state import Job
from agentkernel.workplace.day.turn import EmployeeTurn

_MAX_NAMED = 30


def morning(turn: EmployeeTurn) -> Step:
    """Begin the day. A tiered memory starts the notes afresh, from the last summary and relevant facts."""
    person, rules, recall = turn.person, turn.rules, turn.run.recall
    day = clock.day_of(turn.minute)
    lessons = fit(recall.latest(person.name, "reflection"), turn.room // 16) if rules.cognitive_tools else ""
    jobs = sorted(person.open_jobs(turn.minute), key=lambda job: job.urgency)
    notes = []
    if rules.tiered_memory:
        about = " ".join(job.title for job in jobs[:_MAX_NAMED])
        notes = list(filter(None, [recall.latest(person.name, "summary"), *turn.known_facts(about)]))
    lines = [f"Day {day} begins, with {counted(len(jobs), 'open task')}.", *notes, lessons]
    return turn.step("morning", "\n".join(filter(None, lines)), day=day, lessons=lessons, notes=notes)


def evening(turn: EmployeeTurn) -> Step:
    """End the day with a summary and, with the cognitive tools, lessons for the next."""
    person, rules = turn.person, turn.rules
    groups = {
        status: [job.task.id for job in person.today if job.status == status]
        for status in ("done", "set aside")
    }
    groups["still to do"] = [name for name, job in person.jobs.items() if _is_left(job, turn.minute)]
    sentences = (f"{status.capitalize()}: {_listed(names)}." for status, names in groups.items() if names)
    summary = " ".join([f"Day {person.day}.", *sentences])
    remember = [turn.record(summary, "summary")] if rules.tiered_memory else []
    lessons: list[str] | None = []
    if rules.cognitive_tools and person.today:
        count = {"count": turn.profile.lessons}
        said = turn.ask("reflect", replies.Reflection, count, notes=turn.notes(), summary=summary)
        lessons = said.lessons if said else None
        remember += [turn.record(" ".join(lessons), "reflection")] if lessons else []
    content = turn.masked("\n".join([summary, *(lessons or ())]))
    return turn.step("evening", content, lessons is not None, remember=remember)


def send_message(turn: EmployeeTurn) -> Step:
    """Send the oldest message in the outbox."""
    sent = messaging.send(turn.run.company.login(turn.person.name), turn.person.outbox[0])
    turn.run.journal.take_snapshot("company")
    content = f"To {sent['to']}, {messaging.route(sent)}: {sent['text']}"
    return turn.step("message", content, bool(sent["channel"]), sent=[sent])


def read_inbox(turn: EmployeeTurn) -> Step:
    """Read all new messages. With a tiered memory, those that are mere notes are remembered as facts."""
    person = turn.person
    messages = messaging.take_unread(turn.run.company.login(person.name))
    turn.run.journal.take_snapshot("company")
    lines = [turn.masked(f"{message['sender']} wrote: {message['text']}") for message in messages]
    facts = [
        vars(Record(line, "fact", person.name, person.day, importance=0.8))
        for line, message in zip(lines, messages, strict=True)
        if message["topic"] == "note" and turn.rules.tiered_memory
    ]
    content = "\n".join([f"{counted(len(messages), 'new message')}.", *lines])
    return turn.step("inbox", content, letters=messages, remember=facts)


def wants_outline(turn: EmployeeTurn, job: Job) -> bool:
    is_due = turn.rules.cognitive_tools and job.outline is None and not job.reply
    return is_due and (job.attempts > 0 or turn.profile.outline_first_attempt)


def outline(turn: EmployeeTurn, job: Job) -> Step:
    """Have the model break a task into steps for its worker."""
    count = {"count": turn.profile.outline_steps}
    said = turn.ask(
        "outline", replies.Outline, count, task=job.task.prompt, failure=job.note, advice=job.advice
    )
    steps = said.steps if said else []
    content = "\n".join(f"{number}. {text}" for number, text in enumerate(steps, 1))
    return turn.step("outline", content or "No outline.", said is not None, job, outline=steps)


def track(turn: EmployeeTurn) -> Step:
    """Have the model note what the last attempt showed."""
    job = turn.person.untracked
    assert job
    has_facts = turn.rules.tiered_memory and turn.profile.records_facts
    output = replies.TaskNoteWithFacts if has_facts else replies.TaskNote
    said = turn.ask("track", output, {}, job=job, has_facts=has_facts)
    note = turn.masked(said.note) if said else ""
    facts = said.facts if isinstance(said, replies.TaskNoteWithFacts) else []
    remember = [turn.record(fact, "fact") for fact in facts]
    content = turn.masked("\n".join([note or "No note.", *facts]))
    return turn.step("track", content, said is not None, job, note=note, remember=remember)


def reply(turn: EmployeeTurn) -> Step:
    """Answer a colleague, or put the question off until there is more to go on."""
    message = turn.person.questions[0]
    question = turn.masked(message["text"])
    said = turn.ask(
        "reply",
        replies.ColleagueReply,
        {},
        notes=turn.notes(),
        facts=turn.known_facts(question),
        sender=message["sender"],
        question=question,
    )
    answer = said.answer if said and not said.later else ""
    return turn.step("reply", answer or f"The answer to {message['sender']} has to wait.", bool(answer))


def summary(turn: EmployeeTurn) -> Step:
    """Summarise the notes down to half their room, so that the next summary is a while off."""
    room, prompts = turn.notes_room // 2, turn.run.driver.prompts
    result = summarise(
        turn.person.notes, room, ask=lambda prompt: turn.ask_model("summary", prompt, str), prompts=prompts
    )
    is_kept = result.left_out and turn.rules.tiered_memory
    remember = [turn.record("\n".join(result.left_out), "summary", importance=0.2)] if is_kept else []
    return turn.step("summary", result.text, method=result.method, remember=remember)


def _is_left(job: Job, minute: int) -> bool:
    return job.arrives <= minute and job.status != "set aside"


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_MAX_NAMED]) + f" and {len(names) - _MAX_NAMED} more" * (len(names) > _MAX_NAMED)
