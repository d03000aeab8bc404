"""How a variable or a file differs between two runs, read from their snapshots."""

from collections.abc import Sequence

from agentkernel.core.journal import Journal
from agentkernel.core.parts import Entry
from agentkernel.core.secrets import SECRET_NAME, is_secret
from agentkernel.notebook.comparison.difference import Difference
from agentkernel.notebook.comparison.files import file_difference
from agentkernel.notebook.comparison.values import value_difference
from agentkernel.world.variables.reading import LimitedChunks, TooLarge, read_data

MAX_MEGABYTES = {"variable": 200, "file": 10}

_NOT_TRUSTED = (
    "The values are not read, since the run was stored elsewhere. ak.load(id, trust=True) allows it."
)


def entry_difference(
    what: str, name: str, journals: Sequence[Journal], entries: Sequence[Entry]
) -> Difference:
    if problem := next((entry.problem for entry in entries if entry.problem), None):
        return Difference(f"It cannot be compared, as it {problem}.")
    is_trusted = all(journal.trusted and not journal.record.trial for journal in journals)
    sources = [LimitedChunks(journal.store.chunks, MAX_MEGABYTES[what] * 10**6) for journal in journals]
    sides = list(zip(entries, sources, strict=True))
    try:
        if what == "file":
            if any("summary" not in entry.detail for entry in entries):
                return Difference("It is a folder or a link, whose permissions or target differ.")
            first, second = (b"".join(map(chunks.get, entry.chunks)) for entry, chunks in sides)
            return file_difference(name, first, second, is_trusted)
        if not is_trusted:
            return Difference(_NOT_TRUSTED)
        values = [read_data(name, entry, chunks) for entry, chunks in sides]
        if SECRET_NAME.search(name) or any(isinstance(v, str) and is_secret(name, v) for v in values):
            return Difference("It may be a secret, so its values are not shown.")
        found = value_difference(*values)
    except TooLarge:
        return Difference(f"It is too large to compare: over {MAX_MEGABYTES[what]} MB.")
    except Exception as error:  # noqa: BLE001 - one odd value or lost chunk must not hide the other differences
        return Difference(f"It could not be read for comparing ({type(error).__name__}).")
    return (
        found
        if found.summary or found.rows
        else Difference("They differ in something that is not plain data.")
    )
