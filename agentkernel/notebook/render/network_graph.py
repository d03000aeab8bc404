"""A network's picture: a drawing with a slider for the widget, and a figure for the saved copy."""

from collections.abc import Mapping

from agentkernel.core.run import Run
from agentkernel.core.text import one_line, shorten
from agentkernel.core.views.presentation import Picture
from agentkernel.network.graph_view import (
    MAX_DRAWN_NODES,
    MAX_LABELLED_NODES,
    GraphView,
    LinkView,
    NodeView,
    graph_view,
)
from agentkernel.network.node import NodeMessage
from agentkernel.network.run import NetworkRun, outcomes, state_of
from agentkernel.network.state import NetworkState
from agentkernel.notebook.render import markup

_WIDTH, _MARGIN = 640, 48
_MAX_MESSAGES = 60


def is_drawn(run: Run) -> bool:
    return isinstance(run, NetworkRun) and len(state_of(run).nodes) <= MAX_DRAWN_NODES


def graph_html(run: NetworkRun, choices: Mapping[str, str]) -> str:
    """Render the network's panel. `choices` may hold a `round`, and the position of a `node`."""
    state, last = state_of(run), run.round
    round = _chosen(choices, "round", last + 1)
    round = last if round is None else round
    position = _chosen(choices, "node", len(state.nodes))
    picked = None if position is None else list(state.nodes)[position]
    _, outcome = outcomes(run).get(round, ("", {}))
    view = graph_view(state, round, outcome)
    slider = (
        f'<label class="ak-slider">Round <input type="range" data-choice="round" min="0" max="{last}" '
        f'value="{round}"></label>'
    )
    unasked = "" if outcome else markup.note("No answers after this round. run.progress() asks for them.")
    legend = " ".join(
        f'<span class="ak-key"><i style="background:{colour}"></i>{markup.text(one_line(answer, 40))}</span>'
        for answer, colour in view.legend.items()
    )
    return (
        f"{slider * bool(last)}<div data-redrawn><p><b>{markup.text(view.caption)}</b></p>"
        f'<div class="ak-scene"><div>{_drawing(view, picked)}<p>{legend}</p>{unasked}</div>'
        f'<div class="ak-letters">{_messages(state, round, picked)}</div></div></div>'
    )


def graph_figure(run: Run) -> Picture | None:
    if not is_drawn(run):
        return None
    from agentkernel.network.plot import draw

    state = state_of(run)
    view = graph_view(state, state.round - 1, state.outcome)
    return Picture(draw(view)._repr_png_(), view.caption)


def _chosen(choices: Mapping[str, str], name: str, count: int) -> int | None:
    given = choices.get(name, "")[:9]
    return int(given) if given.isdecimal() and int(given) < count else None


def _drawing(view: GraphView, picked: str | None) -> str:
    count = len(view.nodes)
    height, radius = 300 if count <= 8 else 420, max(min(15, 75 / count**0.5), 3)

    def place(dot: NodeView) -> tuple[str, str]:
        return f"{_MARGIN + dot.x * (_WIDTH - 2 * _MARGIN):.1f}", f"{22 + dot.y * (height - 72):.1f}"

    def line(link: LinkView) -> str:
        (x1, y1), (x2, y2) = map(place, link.ends)
        near = " ak-near" * any(dot.name == picked for dot in link.ends)
        return f'<line class="ak-{link.kind}-link{near}" x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}"/>'

    def node(position: int, dot: NodeView) -> str:
        about = [dot.name, dot.remark, dot.answer, "in conflict" * dot.in_conflict]
        title = markup.text(", ".join(filter(None, about)))
        classes = "ak-node" + " ak-conflict" * dot.in_conflict + " ak-gone" * dot.is_gone
        rows = [one_line(dot.name, 16) + f" ({dot.remark})" * bool(dot.remark), one_line(dot.answer, 16)]
        labels = "".join(
            f'<text y="{radius + 14 * row:.0f}">{markup.text(words)}</text>'
            for row, words in enumerate(rows, 1)
            if words and (count <= MAX_LABELLED_NODES or dot.name == picked)
        )
        return (
            f'<g class="{classes}" transform="translate({" ".join(place(dot))})" data-pick="node={position}" '
            f'role="button" tabindex="{0 if count <= MAX_LABELLED_NODES else -1}" aria-label="{title}" '
            f'aria-pressed="{str(dot.name == picked).lower()}"><title>{title}</title>'
            f'<circle r="{radius:.1f}" fill="{dot.colour}"/>{labels}</g>'
        )

    shapes = [*map(line, view.links), *(node(position, dot) for position, dot in enumerate(view.nodes))]
    weight = min(1, radius / 9)
    return (
        f'<svg class="ak-graph" viewBox="0 0 {_WIDTH} {height}" style="--ak-weight:{weight:.2f}px" '
        f'role="group" aria-label="The network">{"".join(shapes)}</svg>'
    )


def _messages(state: NetworkState, round: int, picked: str | None) -> str:
    messages = list(state.messages.values())
    if picked is None:
        title = f"Messages of round {round}. Click a node for its own."
        shown = [message for message in messages if message.round == round]
    else:
        title = f"What {picked} sent and was sent, latest first"
        own = (each for each in messages if each.round <= round and picked in (each.sender, each.receiver))
        shown = sorted(own, key=lambda message: -message.round)
    rows = (
        [
            str(message.round),
            f"<b>{markup.text(message.sender)}</b> → {markup.text(message.receiver)}",
            f"{markup.text(shorten(message.text, 1000))} {_delivery_status(state, message)}",
        ]
        for message in shown[:_MAX_MESSAGES]
    )
    cut = f"The first {_MAX_MESSAGES} of {len(shown):,}. run.messages has them all."
    table = markup.table(["Round", "Link", "Text"], rows) if shown else markup.note("There are none.")
    return markup.note(title) + table + markup.note(cut) * (len(shown) > _MAX_MESSAGES)


def _delivery_status(state: NetworkState, message: NodeMessage) -> str:
    if why := state.why_lost(message):
        return markup.tag(f"lost: {why}", "bad")
    return markup.tag(f"arrives in {message.arrives}", "warn") * (message.arrives != message.round + 1)
