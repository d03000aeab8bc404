"""Checks what a task should have left in the company, by opening its files, mail and tickets.

An outcome is a dict, so that a run can store it. Its `kind` names a function here, and the rest are that
function's keyword arguments. Each yields what is wrong. The next attempt reads that, so it holds no value.
"""

import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date
from pathlib import PurePosixPath
from typing import Any

from agentkernel.workplace.company import Session
from agentkernel.workplace.tasks.matching import mentions, same, states
from agentkernel.workplace.tasks.spreadsheets import columns_of

Values = Mapping[str, Any]

_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def faults(root: Session, employee: str, outcomes: Sequence[Values]) -> list[str]:
    found = (
        KINDS[each["kind"]](root, employee, **{k: v for k, v in each.items() if k != "kind"})
        for each in outcomes
    )
    return list(dict.fromkeys(fault for each in found for fault in each))


def _table(root: Session, employee: str, *, path: str, key: str, column: str, rows: Values) -> Iterator[str]:
    """A workbook has just these rows. One whose value is 0 may be there or not."""
    name, found = _name(path), columns_of(root.drive.download(path), path, (key, column))
    found = [(label, cell) for label, cell in found if not same(cell, 0)]
    cells = {label: [cell for each, cell in found if same(each, label)] for label in rows if rows[label] != 0}
    if not found and cells:
        yield f"{name} has nothing under the headings {key} and {column}."
    elif len(found) != len(cells) or any(len(each) != 1 for each in cells.values()):
        yield f"{name} has a row that is missing, is there twice, or should have no {column}."
    elif wrong := [label for label, [cell] in cells.items() if not same(cell, _typed(rows[label]))]:
        yield f"{name} has the wrong {column} for {', '.join(wrong)}."


def _document(root: Session, employee: str, *, path: str, says: Values) -> Iterator[str]:
    yield from _missing_values(_name(path), root.drive.text(path), says)


def _slide(root: Session, employee: str, *, path: str, title: str, says: Values) -> Iterator[str]:
    from pptx import Presentation

    deck: Any = Presentation(io.BytesIO(root.drive.download(path)))
    slides = [each for each in deck.slides if each.shapes.title and same(each.shapes.title.text, title)]
    if len(slides) != 1:
        yield f"{_name(path)} needs one slide with the title {title}."
        return
    text = "\n".join(shape.text_frame.text for shape in slides[0].shapes if shape.has_text_frame)
    yield from _missing_values(f"The slide {title}", text.replace("\v", "\n"), says)


def _mail(
    root: Session,
    employee: str,
    *,
    subject: str,
    to: str,
    says: Values | None = None,
    omits: Sequence[str] = (),
    attached: str | None = None,
) -> Iterator[str]:
    """The employee's last mail with these words in its subject, so that a later one can put it right."""
    sent = [mail for mail in root.mail.inbox() if mail.sender == employee and mentions(mail.subject, subject)]
    # The workday's own messages, such as "[T07 done]", have the id in their subject too.
    sent = [
        mail
        for mail in sent
        if not re.fullmatch(r"\[\S+ (done|set aside|question|answer|note)]", mail.subject)
    ]
    if not sent:
        yield f"No mail was sent with {subject} in its subject."
        return
    mail = sent[-1]
    if mail.to != (to,):
        yield "The mail did not go to the right person, and to them alone."
    yield from _missing_values("The mail", mail.body, says or {})
    if any(mentions(mail.body, text) for text in omits):
        yield "The mail names something that it should not."
    if attached and root.drive.get(attached).digest not in mail.attachments.values():
        yield f"The mail does not have the final {_name(attached)} attached."


def _ticket(
    root: Session,
    employee: str,
    *,
    project: str,
    title: str,
    fields: Values | None = None,
) -> Iterator[str]:
    """Just one ticket that is not cancelled has these words in its title."""
    live = (each for each in root.tracker.list(project) if each.status != "cancelled")
    tickets = [each for each in live if mentions(each.title, title)]
    if len(tickets) != 1:
        yield f"{project} lacks a ticket that it should have, or has one twice. Cancel any that is spare."
        return
    [ticket] = tickets
    if wrong := [
        name for name, value in (fields or {}).items() if not same(getattr(ticket, name), _typed(value))
    ]:
        yield f"{ticket.key} has the wrong {' and '.join(wrong)}."


def _missing_values(what: str, text: str, says: Values) -> Iterator[str]:
    if wrong := [label for label, value in says.items() if not states(text, label, _typed(value))]:
        yield f"{what} lacks the right value for {', '.join(wrong)}."


def _typed(value: Any) -> Any:
    """A date is stored as text, and may be written in any of the usual ways."""
    return date.fromisoformat(value) if isinstance(value, str) and _DATE.fullmatch(value) else value


def _name(path: str) -> str:
    return PurePosixPath(path).name


KINDS: dict[str, Callable[..., Iterator[str]]] = {
    "table": _table,
    "document": _document,
    "slide": _slide,
    "mail": _mail,
    "ticket": _ticket,
}
