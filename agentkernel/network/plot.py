"""Drawing a `GraphView` as a matplotlib figure. Importing this imports matplotlib."""

from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from agentkernel.core.text import one_line
from agentkernel.core.views.figures import Picture
from agentkernel.network.graph_view import BLANK, CONFLICT, MAX_LABELLED_NODES, GraphView, NodeView

_TEXT_COLOUR = "#30343a"
_LINK_STYLES = {
    "gone": (BLANK, 0.8, ":"),
    "idle": (BLANK, 1.0, "-"),
    "busy": ("#7d8590", 1.4, "-"),
    "pair": (_TEXT_COLOUR, 3.5, "-"),
    "conflict": (CONFLICT, 2.6, "--"),
}


def draw(view: GraphView) -> Picture:
    nodes = view.nodes
    figure = Picture(figsize=(7.5, 3.4 if len(nodes) <= 8 else 4.8), dpi=100, layout="constrained")
    axes = figure.add_subplot(xlim=(-0.08, 1.08), ylim=(1.16, -0.1))
    axes.set_axis_off()
    axes.set_title(view.caption, loc="left", fontsize=10, color=_TEXT_COLOUR, parse_math=False)
    for kind, (colour, width, style) in _LINK_STYLES.items():
        ends = [[(node.x, node.y) for node in link.ends] for link in view.links if link.kind == kind]
        width *= 1 if len(nodes) <= 100 else 0.4
        axes.add_collection(LineCollection(ends, colors=colour, linewidths=width, linestyles=style, zorder=1))
    area = min(320, 9000 / len(nodes))
    axes.scatter(
        [node.x for node in nodes],
        [node.y for node in nodes],
        area,
        ["white" if node.is_gone else node.colour for node in nodes],
        edgecolors=[CONFLICT if node.in_conflict else BLANK if node.is_gone else "white" for node in nodes],
        linewidths=[area**0.5 / (6 if node.in_conflict else 14) for node in nodes],
        zorder=2,
    )
    for node in nodes if len(nodes) <= MAX_LABELLED_NODES else ():
        axes.annotate(
            _label(node),
            (node.x, node.y),
            (0, -(area**0.5) / 2 - 3),
            textcoords="offset points",
            bbox={"boxstyle": "round,pad=0.15", "color": "white", "alpha": 0.8},
            ha="center",
            va="top",
            fontsize=8,
            color=_TEXT_COLOUR,
            parse_math=False,
        )
    if keys := [Line2D([], [], marker="o", ls="", ms=8, color=colour) for colour in view.legend.values()]:
        labels = [one_line(answer, 24).replace("$", r"\$") for answer in view.legend]
        figure.legend(keys[:16], labels[:16], loc="outside right center", frameon=False, fontsize=8)
    return figure


def _label(node: NodeView) -> str:
    name = one_line(node.name, 16) + (f" ({node.remark})" if node.remark else "")
    return f"{name}\n{one_line(node.answer, 16)}".strip()
