"""Small graphs, and scripted nodes to put on them."""

import networkx as nx

import agentkernel as ak

PATH = nx.path_graph(["Ada", "Bo", "Cy", "Di"])


def chatty(graph=PATH, answer="0", before=None, **options):
    """Each node tells every neighbour its own name and the round. `before(request)` may reply instead."""

    def reply(request):
        if before and (instead := before(request)) is not None:
            return instead
        if request.purpose == "decide":
            return answer(request) if callable(answer) else answer
        return dict.fromkeys(graph[request.agent], f"from {request.agent} in {round_of(request)}")

    return ak.Scripted(reply, **options)


def round_of(request):
    return sum(message["role"] == "user" for message in request.messages)


def text_of(request):
    """Of a request or a call."""
    return "\n".join(message["content"] for message in request.messages)


def replies(run):
    return [(s.data["round"], s.agent, s.content) for s in run if s.kind in ("message", "decide")]


def asked(run, agent, round):
    """All that a node was shown in a round."""
    return next(text_of(s.calls[0]) for s in run if (s.agent, s.data["round"]) == (agent, round))
