import json

import pytest

from agentkernel.core.errors import UsageError
from agentkernel.models.base import Reply, Request
from agentkernel.models.scripted import Scripted

REQUEST = Request("plan", "Orchestrator", [{"role": "user", "content": "word " * 100}])


def test_a_text_is_counted_and_has_no_price():
    reply = Scripted(lambda request: request.purpose).complete(REQUEST)
    assert (reply.text, reply.cost) == ("plan", 0.0)
    assert reply.tokens_in >= 100 > reply.tokens_out > 0


def test_a_dict_is_sent_as_json():
    assert json.loads(Scripted(lambda _: {"done": False}).complete(REQUEST).text) == {"done": False}


def test_none_is_null_content_and_a_reply_passes_through():
    assert Scripted(lambda _: None).complete(REQUEST).text is None
    reply = Reply("half", cut_off=True)
    assert Scripted(lambda _: reply).complete(REQUEST) is reply


def test_an_image_is_not_counted_as_text():
    parts = [{"type": "text", "text": "Look"}, {"type": "image_url", "image_url": {"url": "A" * 9999}}]
    request = Request("browse", "WebSurfer", [{"role": "user", "content": parts}])
    assert Scripted(lambda _: "ok").complete(request).tokens_in < 20


@pytest.mark.parametrize("result", [42, {"a": {1, 2}}])
def test_other_results_are_explained(result):
    with pytest.raises(UsageError, match="scripted function"):
        Scripted(lambda _: result).complete(REQUEST)


@pytest.mark.parametrize("arguments", [(["a list"],), (print, 0), (print, "8k")])
def test_bad_arguments(arguments):
    with pytest.raises(UsageError):
        Scripted(*arguments)
