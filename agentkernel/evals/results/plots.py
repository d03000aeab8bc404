"""Plots of results and of blame. They do not touch pyplot's global state."""

from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from agentkernel.core.text import one_line
from agentkernel.core.views.figures import Picture

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "osD^vP*X"
_SHARES = (-0.04, 1.04)
_MAX_LABELLED_STEPS = 24


def scores(groups: pd.DataFrame, teams: pd.DataFrame, score: str, title: str) -> Figure:
    """`groups` and `teams` are summaries: the first as the user grouped it, the second by team alone."""
    spent = _cost_column(teams)
    size = (10 if spent else 6.5, min(max(3.2, 1.4 + 0.28 * len(groups)), 40))
    figure = Picture(size, layout="constrained")
    axes = figure.subplots(1, 2 if spent else 1, squeeze=False)[0]
    looks = zip(teams.index, cycle(_COLOURS), cycle(_MARKERS), strict=False)
    styles = {team: {"color": colour, "marker": marker} for team, colour, marker in looks}
    label = _escape_math(f"{score}, with 95% interval")
    _by_group(axes[0], groups, styles, label)
    if spent:
        _against_cost(axes[1], teams, spent, styles, label)
    figure.suptitle(_escape_math(title, 120), fontsize="medium")
    return figure


def collapse(steps: pd.DataFrame, blamed: int | None, title: str) -> Figure:
    figure = Picture((8, 4.6), layout="constrained")
    rates, blame = figure.subplots(2, sharex=True, height_ratios=(2, 1))
    for step, row in steps[steps["forks"] > 0].iterrows():
        rates.errorbar(step, row["rate"], _error_bars(row, "rate"), marker="o", color=_COLOURS[0], capsize=3)
        count = f"{row['passed']}/{row['forks']}"
        rates.annotate(count, (step, row["rate"]), (5, 4), textcoords="offset points", fontsize="small")
    blame.bar(steps.index, steps["probability"], color=_COLOURS[1])
    rates.set(ylabel="forks that pass,\nwith 95% interval", ylim=(-0.04, 1.1))
    blame.set(ylabel="probability\nof blame", ylim=(0, 1), xlabel="step", xlim=(-0.7, len(steps) - 0.3))
    if len(steps) <= _MAX_LABELLED_STEPS:
        labels = [_escape_math(f"{step} {kind}") for step, kind in steps["kind"].items()]
        blame.set_xticks(steps.index, labels, rotation=45, ha="right", rotation_mode="anchor")
    else:
        blame.xaxis.set_major_locator(MaxNLocator(integer=True))
    for axes in (rates, blame):
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.spines[["top", "right"]].set_visible(False)
        if blamed is not None:
            axes.axvspan(blamed - 0.5, blamed + 0.5, color=_COLOURS[1], alpha=0.12, linewidth=0)
    figure.suptitle(_escape_math(title, 120), fontsize="medium")
    return figure


def _by_group(axes: Axes, groups: pd.DataFrame, styles: dict[Any, Any], label: str) -> None:
    keys = [key if isinstance(key, tuple) else (key,) for key in groups.index]
    names = []
    for position, ((team, *values), (_, row)) in enumerate(zip(keys, groups.iterrows(), strict=True)):
        axes.errorbar(row["score"], position, xerr=_error_bars(row, "score"), capsize=3, **styles[team])
        named = zip(groups.index.names[1:], values, strict=True)
        tags = (f"no {name}" if pd.isna(value) else f"{name} {value}" for name, value in named)
        names.append(_escape_math(", ".join([str(team), *tags])))
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel=label, xlim=_SHARES, ylim=(len(names) - 0.5, -0.5))
    axes.grid(axis="x", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)


def _against_cost(axes: Axes, teams: pd.DataFrame, spent: str, styles: dict[Any, Any], label: str) -> None:
    known = teams.dropna(subset=[spent, "score"])
    marks = [
        axes.errorbar(row[spent], row["score"], _error_bars(row, "score"), capsize=3, **styles[team])[0]
        for team, row in known.iterrows()
    ]
    names = [_escape_math(team) for team in known.index]
    axes.legend(marks, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    unit = "dollars" if spent == "cost" else spent
    axes.set(xlabel=f"{unit} per trial", ylabel=label, ylim=_SHARES, xlim=(0, teams[spent].max() * 1.1))
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)


def _cost_column(teams: pd.DataFrame) -> str | None:
    """The measure of cost that shows the most teams: dollars where every price is known and not all zero."""
    usable = [name for name in ("cost", "tokens") if teams[name].max() > 0]
    return max(usable, key=lambda name: teams[name].count(), default=None)


def _error_bars(row: "pd.Series[Any]", middle: str) -> list[list[float]]:
    return [[max(row[middle] - row["low"], 0)], [max(row["high"] - row[middle], 0)]]


def _escape_math(text: object, characters: int = 48) -> str:
    """Escape dollar signs, which Matplotlib would read as mathematics."""
    return one_line(str(text), characters).replace("$", r"\$")
