"""Progress bars."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from agentkernel.evals.trials import rows
from agentkernel.evals.trials.job import Row


def transient_bar(count: int, unit: str, shown: bool) -> Any:
    """`range(count)` with a bar that appears only if the work is slow, and goes when it ends."""
    from tqdm.auto import tqdm

    return tqdm(range(count), unit=unit, leave=False, delay=3, disable=not shown)


@contextmanager
def progress_bar(name: str | None, trials: list[Row], shown: bool) -> Iterator[Callable[[Row], None]]:
    """Show a bar, and yield a function to call with each new row. `trials` are the rows so far."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # without widgets it falls back on text, which is no news
        from tqdm.auto import tqdm

    total, done = len(trials), [row for row in trials if row["status"] != "skipped"]
    errors, tokens, dollars = 0, 0, 0.0
    with tqdm(desc=name, total=total, initial=len(done), unit="trial", disable=not shown, smoothing=0) as bar:

        def count(row: Row, new: int = 1) -> None:
            nonlocal errors, tokens, dollars
            errors += rows.has_error(row)
            tokens += row["tokens"] or 0
            dollars += row["cost"] or 0
            notes = [
                f"{len(done):,} from before" if done else "",
                f"errors: {errors:,}" if errors else "",
                f"{tokens:,} tokens",
                f"${dollars:.2f}" if dollars else "",
            ]
            bar.set_postfix_str(", ".join(filter(None, notes)), refresh=False)
            bar.update(new)

        for row in done:
            count(row, 0)
        bar.refresh()
        yield count
