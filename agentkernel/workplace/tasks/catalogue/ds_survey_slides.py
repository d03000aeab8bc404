"""Make slides from a survey. The code for "no answer" looks like a very happy customer."""

import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from random import Random
from typing import Any

from agentkernel.workplace.tasks import Checkpoint, Company, Percent, Work, named, office, states
from agentkernel.workplace.tasks.props import shuffled

PROMPT = """
Mail Priya a PowerPoint file about Shared/Survey.xlsx. It needs one slide for each customer segment, with the
segment's name and the line "Loyalty: X", its loyalty score to one decimal, as the wiki defines that.
"""
SERVICES = ["drive", "wiki", "mail"]
ACTIONS = 4

RULE = (
    "The percentage of ratings that are 9 or 10, less the percentage that are 6 or lower. It may be negative."
)


def set_up(company: Company, chance: Random) -> list[Checkpoint]:
    rows, scores = [], {}
    for segment in ("Shops", "Trades", "Charities"):
        ratings = chance.choices(range(11), [1, 1, 1, 1, 1, 2, 3, 5, 5, 5, 4], k=chance.randint(25, 40))
        scores[segment] = Percent(
            100 * sum((rating >= 9) - (rating <= 6) for rating in ratings) / len(ratings)
        )
        rows += [(segment, rating) for rating in ratings + [99] * chance.randint(3, 6)]
    notes = [("Column", "Meaning"), ("Rating", "0 to 10. 99 means that no rating was given.")]
    ines = company.login("ines")
    ines.drive.upload(
        "Shared/Survey.xlsx",
        office.xlsx({"Answers": [("Segment", "Rating"), *shuffled(chance, rows)], "Notes": notes}),
    )
    ines.wiki.write("Loyalty score", RULE)

    def slides_about(work: Work, segment: str) -> list[str]:
        sent = [(mail.number, name) for mail in work.mails("priya") for name in mail.attachments]
        decks = [deck for each in sent if (deck := slides(work.after.mail.attachment(*each)))]
        return [
            text
            for deck in decks[-1:]
            for title, text in deck
            if (named(title, scores) or named(text, scores)) == {segment}
        ]

    def have_scores(work: Work) -> float:
        return (
            sum(states("\n".join(slides_about(work, name)), "Loyalty", scores[name]) for name in scores) / 3
        )

    return [
        Checkpoint(
            "Priya has a slide for each segment",
            lambda work: all(slides_about(work, name) for name in scores),
            1,
        ),
        Checkpoint("The scores are right", have_scores, 3),
    ]


def slides(data: bytes) -> list[tuple[str, str]]:
    """Each one's title, and all its text, also that in groups and tables."""
    from pptx import Presentation

    with suppress(Exception):  # it may be any file
        return [
            (getattr(slide.shapes.title, "text", ""), "\n".join(lines_of(slide.shapes)))
            for slide in Presentation(io.BytesIO(data)).slides
        ]
    return []


def lines_of(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        yield getattr(shape, "text", "").replace("\v", "\n")
        yield from lines_of(getattr(shape, "shapes", ()))
        if getattr(shape, "has_table", False):
            yield from (" | ".join(cell.text for cell in row.cells) for row in shape.table.rows)
