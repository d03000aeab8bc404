"""Has a model, or the recording of one, play a colleague."""

import warnings

from agentkernel.core.errors import Error
from agentkernel.core.prompts import Prompts
from agentkernel.core.text import fit
from agentkernel.models.base import Message, Model
from agentkernel.models.caller import without_advice
from agentkernel.models.query import Query
from agentkernel.models.world_calls import WorldCalls
from agentkernel.workplace.company.colleagues.exchange import Exchange
from agentkernel.workplace.company.errors import ServiceError
from agentkernel.workplace.company.records import FIRM, ModelCall

PURPOSE = "colleague"
_REMEMBERED = 5  # exchanges in a request


def played_reply(exchange: Exchange, model: Model | None, prompts: Prompts, calls: WorldCalls) -> str | None:
    """Return the reply, or `None` if there is no model or it fails. A recording comes before the model."""
    if (player := calls.recording_of(PURPOSE) or model) is None:
        return None
    state, earlier = exchange.state, len(calls.calls)
    try:
        return calls.ask(player, _query(exchange, prompts))
    except Error as error:
        if calls.limit:
            raise ServiceError(f"Nothing was sent, since {calls.limit}.", 429) from None
        problem = without_advice(str(error))
        warnings.warn(
            f"{exchange.colleague.name} answered by rules, since the model failed: {problem}", stacklevel=2
        )
        return None
    finally:
        for call in calls.calls[earlier:]:
            kept = {name: value for name, value in vars(call).items() if name in ModelCall.model_fields}
            state.put(ModelCall(number=state.next_number(ModelCall), colleague=call.agent, **kept))


def _query(exchange: Exchange, prompts: Prompts) -> Query[str]:
    """Facts that the asker may not hear are never sent."""
    colleague, talk = exchange.colleague, exchange.talk
    system = prompts.render(
        "colleague",
        firm=FIRM,
        colleague=colleague,
        manner=exchange.mind.manner,
        facts=[fact for fact in exchange.mind.facts if exchange.may_hear(fact)],
        others=exchange.others,
        asker=exchange.asker.person,
    )
    turns = [*(text for pair in talk.exchanges[-_REMEMBERED:] for text in pair), exchange.said]

    def messages(_: Model, room: int) -> list[Message]:
        share = room // 2 // len(turns)
        said = [(("user", "assistant")[i % 2], fit(text, share)) for i, text in enumerate(turns)]
        return [{"role": role, "content": text} for role, text in [("system", fit(system, room // 2)), *said]]

    seed = exchange.state.conditions.seed % 2**31
    position = f"{colleague.login} {exchange.asker.login} {len(talk.exchanges)}"
    return Query(PURPOSE, colleague.login, messages, str.strip, seed=seed, position=position)
