"""Make slides from a survey. The code for "no answer" looks like a very happy customer."""

import io
from contextlib import suppress
from random import Random

from agentkernel.workplace.tasks import Checkpoint, Company, Percent, Work, named, office, states
from agentkernel.workplace.tasks.props import shuffled

PROMPT = """
Mail Priya a PowerPoint file on Shared/Survey.xlsx. It needs one slide for each customer segment, with the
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
        return [slide for deck in decks[-1:] for slide in deck if named(slide, scores) == {segment}]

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


def slides(data: bytes) -> list[str]:
    from pptx import Presentation

    with suppress(Exception):  # it may be any file
        deck = Presentation(io.BytesIO(data))
        return ["\n".join(getattr(shape, "text", "") for shape in slide.shapes) for slide in deck.slides]
    return []
