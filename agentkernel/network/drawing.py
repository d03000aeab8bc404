"""A scene as a matplotlib figure. Importing this imports matplotlib."""

from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from agentkernel.core.figures import Picture
from agentkernel.core.text import one_line
from agentkernel.network.scene import BLANK, CONFLICT, MOST_LABELLED, Dot, Scene

_INK = "#30343a"
_LINES = {
    "gone": (BLANK, 0.8, ":"),
    "idle": (BLANK, 1.0, "-"),
    "busy": ("#7d8590", 1.4, "-"),
    "pair": (_INK, 3.5, "-"),
    "conflict": (CONFLICT, 2.6, "--"),
}


def draw(scene: Scene) -> Picture:
    dots = scene.dots
    figure = Picture(figsize=(7.5, 3.4 if len(dots) <= 8 else 4.8), dpi=100, layout="constrained")
    axes = figure.add_subplot(xlim=(-0.08, 1.08), ylim=(1.16, -0.1))
    axes.set_axis_off()
    axes.set_title(scene.caption, loc="left", fontsize=10, color=_INK, parse_math=False)
    for kind, (colour, width, style) in _LINES.items():
        ends = [[(dot.x, dot.y) for dot in line.ends] for line in scene.lines if line.kind == kind]
        width *= 1 if len(dots) <= 100 else 0.4
        axes.add_collection(LineCollection(ends, colors=colour, linewidths=width, linestyles=style, zorder=1))
    area = min(320, 9000 / len(dots))
    axes.scatter(
        [dot.x for dot in dots],
        [dot.y for dot in dots],
        area,
        ["white" if dot.is_gone else dot.colour for dot in dots],
        edgecolors=[CONFLICT if dot.in_conflict else BLANK if dot.is_gone else "white" for dot in dots],
        linewidths=[area**0.5 / (6 if dot.in_conflict else 14) for dot in dots],
        zorder=2,
    )
    for dot in dots if len(dots) <= MOST_LABELLED else ():
        axes.annotate(
            _label(dot),
            (dot.x, dot.y),
            (0, -(area**0.5) / 2 - 3),
            textcoords="offset points",
            bbox={"boxstyle": "round,pad=0.15", "color": "white", "alpha": 0.8},
            ha="center",
            va="top",
            fontsize=8,
            color=_INK,
            parse_math=False,
        )
    if keys := [Line2D([], [], marker="o", ls="", ms=8, color=colour) for colour in scene.legend.values()]:
        labels = [one_line(answer, 24).replace("$", r"\$") for answer in scene.legend]
        figure.legend(keys[:16], labels[:16], loc="outside right center", frameon=False, fontsize=8)
    return figure


def _label(dot: Dot) -> str:
    name = one_line(dot.name, 16) + (f" ({dot.remark})" if dot.remark else "")
    return f"{name}\n{one_line(dot.answer, 16)}".strip()
