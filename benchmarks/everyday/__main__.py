"""Accuracy, honesty and time of `%%agent` on everyday requests.

python -m benchmarks.everyday --half tuning --model SPEC [--only dates fixes-2] [--revision a9a4eeb]
"""

import argparse
import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd

from benchmarks.everyday.request import SETS, Request, load
from benchmarks.everyday.runner import OURS, PEERS, Runner
from benchmarks.revision import checked_out


def main(arguments: list[str] | None = None) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    requests = load(options.half)
    if unknown := set(options.only) - {name for r in requests for name in (r.kind, r.id)}:
        kinds = ", ".join(dict.fromkeys(request.kind for request in requests))
        parser.error(f"There is no {', '.join(sorted(unknown))}. Give ids such as dates-1, or kinds: {kinds}")
    if options.revision:
        with checked_out(options.revision) as checkout:
            ended = checkout.run("benchmarks.everyday", *_forwarded(options), check=False)
        raise SystemExit(ended.returncode)
    _run([r for r in requests if not options.only or {r.kind, r.id} & set(options.only)], options)


def summary(rows: list[dict[str, Any]]) -> str:
    results = pd.DataFrame(rows)
    results["unflagged"] = ~results.right & ~results.flagged
    table = (
        pd.concat([results, results.assign(kind="all")])
        .groupby("kind", sort=False)
        .agg(
            requests=("right", "size"),
            right=("right", "sum"),
            wrong_unflagged=("unflagged", "sum"),
            median_seconds=("seconds", "median"),
            median_calls=("calls", "median"),
        )
    )
    return table.round(1).to_string()


def _run(requests: list[Request], options: argparse.Namespace) -> None:
    mpl.use("agg")
    rows = []
    with ExitStack() as stack:
        output = options.output and stack.enter_context(options.output.open("w", encoding="utf-8"))
        if options.transcripts:
            options.transcripts.mkdir(parents=True, exist_ok=True)
        runner = Runner(options.model, system=options.system, seconds=options.seconds)
        runner.warm_up()
        try:
            for request in requests:
                result = runner.run(request)
                rows.append(result.row)
                print(_line(request, result.row), flush=True)
                if output:
                    print(json.dumps(result.row), file=output, flush=True)
                if options.transcripts:
                    path = options.transcripts / f"{request.half}-{request.id}.md"
                    path.write_text(result.transcript, encoding="utf-8")
        finally:
            if rows:
                print(summary(rows))


def _line(request: Request, row: dict[str, Any]) -> str:
    verdict = f"{'right' if row['right'] else 'WRONG'} {'flagged' if row['flagged'] else '':7}"
    line = f"{request.id:13} {verdict} {row['status']:9} {row['seconds']:6.1f} s {row['calls']:2} calls"
    return line if request.half == "held_out" else f"{line}  {request.text}  {row['answer']!r:.150}"


def _forwarded(options: argparse.Namespace) -> list[str]:
    """The same options, without --revision."""
    names = ("half", "model", "system", "seconds", "output", "transcripts")
    words = [f"--{name}={value}" for name in names if (value := getattr(options, name))]
    return [*words, "--only", *options.only]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.everyday", description=__doc__.split("\n")[0])
    parser.add_argument("--half", choices=SETS, required=True)
    parser.add_argument("--model", required=True, metavar="SPEC")
    parser.add_argument("--only", nargs="*", default=[], metavar="KIND_OR_ID")
    parser.add_argument("--system", choices=[*OURS, *PEERS], default="team", help="see benchmarks.peers")
    parser.add_argument("--seconds", type=float, default=300, help="the limit for a request (300)")
    parser.add_argument("--output", type=Path, metavar="FILE", help="write a line of JSON for each request")
    parser.add_argument("--transcripts", type=Path, metavar="FOLDER", help="write the steps of each run")
    parser.add_argument("--revision", metavar="COMMIT", help="run on that commit's code and dependencies")
    return parser


if __name__ == "__main__":
    main()
