"""Sampling settings, images, windows and credentials, as each provider gets them."""

import sys
from dataclasses import replace

import pytest

import agentkernel as ak
from agentkernel.core.errors import ModelError, SetupError
from agentkernel.engine.request_layout import with_images
from agentkernel.models.base import Request
from agentkernel.models.sampling import Sampling
from agentkernel.models.specs import resolve
from agentkernel.models.structured import object_schema
from tests.support.chat_server import Refuse, Say

HELLO = Request("answer", "Orchestrator", [{"role": "user", "content": "Hi"}], max_tokens=4096)
PICTURE = with_images("What is it?", ["data:image/png;base64,AAAA"])
LOOK = replace(HELLO, messages=[{"role": "user", "content": PICTURE}])


def sampled(**settings):
    return replace(HELLO, sampling=Sampling(**settings), max_tokens=settings.get("max_tokens", 4096))


@pytest.mark.parametrize(
    ("spec", "settings", "expected"),
    [
        ("openai:gpt-4.1", {"temperature": 0, "top_p": 0.5}, {"temperature": 0, "top_p": 0.5}),
        ("openai:gpt-4.1", {"max_tokens": 50}, {"max_completion_tokens": 50}),
        (
            "openai:gpt-5.5",
            {"reasoning": "none"},
            {"reasoning_effort": "none", "max_completion_tokens": 4096},
        ),
        (
            "openai:gpt-5.5-pro",
            {"reasoning": "low"},
            {"reasoning": {"effort": "low"}, "max_output_tokens": 12_288},
        ),
        ("gemini:gemini-3.5-flash", {"reasoning": "low"}, {"reasoning_effort": "low"}),
        ("openrouter:a/b", {"reasoning": "high"}, {"reasoning": {"effort": "high"}}),
        (
            "anthropic:claude-haiku-4-5",
            {"temperature": 0.2, "max_tokens": 50},
            {"temperature": 0.2, "max_tokens": 50},
        ),
        (
            "anthropic:claude-haiku-4-5",
            {"reasoning": "low"},
            {"thinking": {"type": "enabled", "budget_tokens": 2048}},
        ),
        ("anthropic:claude-sonnet-5", {"reasoning": "none"}, {"thinking": {"type": "disabled"}}),
        (
            "anthropic:claude-sonnet-5",
            {"reasoning": "max"},
            {"thinking": {"type": "adaptive"}, "output_config": {"effort": "max"}},
        ),
    ],
)
def test_settings_reach_the_provider_in_its_own_words(hosted, spec, settings, expected):
    model, server = hosted(spec)
    assert model.complete(sampled(**settings)).text == "Hello"
    assert {name: server.requests[-1].get(name) for name in expected} == expected


@pytest.mark.parametrize(
    ("spec", "settings", "refusal"),
    [
        ("openai:gpt-5.5", {"temperature": 0.2}, None),
        ("openai:gpt-5.5-pro", {"top_p": 0.2}, None),
        ("openai:gpt-4.1", {"reasoning": "low"}, None),
        ("anthropic:claude-sonnet-5", {"temperature": 0.2}, None),
        (
            "anthropic:claude-sonnet-5",
            {"reasoning": "xhigh"},
            "This model does not support effort level 'xhigh'.",
        ),
        ("ollama:llama3", {"reasoning": "low"}, '"llama3" does not support thinking'),
        ("vllm:any", {"max_tokens": 5000}, "max_tokens is too large: 5000. At most 4096 are allowed."),
    ],
)
def test_a_refused_setting_is_named_and_never_dropped(hosted, spec, settings, refusal):
    model, server = hosted(spec, Refuse(400, refusal) if refusal else "Hello")
    [(name, value)] = settings.items()
    with pytest.raises(ModelError, match=f"refuses {name}={value!r}.*It said"):
        model.complete(sampled(**settings))
    assert len(server.requests) <= 2


def test_a_property_named_like_a_setting_is_not_taken_for_it(hosted):
    refusal = Refuse(400, "Invalid schema for response_format: In context=('properties', 'temperature')")
    model, _ = hosted("openai:gpt-4.1", refusal, "{}")
    schema = object_schema({"temperature": {"type": "number"}})
    assert model.complete(replace(sampled(temperature=0), schema=schema)).text == "{}"


def test_a_model_that_stops_thinking_in_another_way(hosted):
    refusal = Refuse(400, '"thinking.type.disabled" is not supported. Use "between_tools".')
    model, server = hosted("anthropic:claude-sonnet-5-5", refusal, "Hello")
    model.complete(sampled(reasoning="none"))
    assert server.requests[-1]["thinking"] == {"type": "between_tools"}


def test_our_own_limit_gives_way_to_the_models(hosted):
    refusal = Refuse(400, "max_tokens: 12288 > 8192, which is the maximum for claude-3-5-haiku-20241022")
    model, server = hosted("anthropic:claude-3-5-haiku", refusal, "Hello")
    model.complete(HELLO)
    assert [body["max_tokens"] for body in server.requests] == [12_288, 8192]


@pytest.mark.parametrize("spec", ["gemini:gemini-3.5-flash", "anthropic:claude-sonnet-5"])
def test_a_seed_that_cannot_be_sent_is_reported_once(hosted, spec):
    model, _ = hosted(spec)
    with pytest.warns(UserWarning, match="takes no seed") as warned:
        for seed in (1, 2):
            model.complete(replace(HELLO, seed=seed))
    assert len([each for each in warned if "seed" in str(each.message)]) == 1


def test_without_its_extra_anthropic_is_reached_through_the_chat_api(hosted, monkeypatch):
    monkeypatch.setitem(sys.modules, "anthropic", None)
    model, server = hosted("anthropic:claude-sonnet-5")
    assert (model.complete(HELLO).text, server.paths) == ("Hello", ["/v1/chat/completions"])
    with pytest.raises(SetupError, match=r"would ignore reasoning='low'.*pip install anthropic"):
        model.complete(sampled(reasoning="low"))


def test_anthropic_gets_its_own_key_and_text_that_utf8_cannot_carry(hosted, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-key-of-another")
    model, server = hosted("anthropic:claude-sonnet-5")
    model.complete(replace(HELLO, messages=[{"role": "user", "content": "caf\udce9"}]))
    assert server.requests[0]["messages"][0]["content"][0]["text"] == "caf?"
    assert "stand-in-key" in str(server.headers[0]) and "another" not in str(server.headers[0])


@pytest.mark.parametrize(
    ("spec", "window", "vision"),
    [
        ("openai:gpt-5.4-mini", 400_000, True),
        ("openai:gpt-4", 8192, False),
        ("openai:o3-mini", 200_000, False),
        ("azure:my-deployment", 128_000, True),
        ("anthropic:claude-haiku-4-5", 200_000, True),
        ("gemini:gemini-3.5-flash", 1_000_000, True),
    ],
)
def test_a_specs_window_and_vision_are_known_without_a_request(hosted, spec, window, vision):
    model, server = hosted(spec)
    assert (model.context, model.vision, server.requests) == (window, vision, [])


@pytest.mark.parametrize("spec", ["openai:gpt-4.1", "openai:gpt-5.5-pro", "anthropic:claude-sonnet-5"])
def test_an_image_reaches_each_api(hosted, spec):
    model, server = hosted(spec)
    assert model.complete(LOOK).text == "Hello"
    assert "AAAA" in str(server.requests[-1])


@pytest.mark.parametrize(
    "refusal",
    [
        Refuse(400, "Invalid content type. image_url is only supported by certain models."),
        Refuse(404, "No endpoints found that support image input"),
        Refuse(400, "Qwen/Qwen3-8B is not a multimodal model"),
    ],
)
def test_a_model_that_refuses_images_is_told_that_one_is_missing(hosted, refusal):
    model, server = hosted("vllm:any", refusal, "Hello")
    with pytest.warns(UserWarning, match="takes no images"):
        model.complete(LOOK)
    assert not model.vision
    assert "AAAA" not in str(server.requests[1]) and "image is left out" in str(server.requests[1])


def test_one_bad_image_does_not_blind_a_model(hosted):
    model, _ = hosted("openai:gpt-4.1", Refuse(400, "You uploaded an unsupported image. Use png or jpeg."))
    with pytest.raises(ModelError, match="unsupported image"):
        model.complete(LOOK)
    assert model.vision


@pytest.mark.parametrize(
    ("name", "window"), [("big:120b-cloud", 131_072), ("big:cloud", 131_072), ("big", 4096)]
)
def test_ollama_says_what_its_model_can_do(hosted, name, window):
    model, server = hosted(f"ollama:{name}")
    about = {"x.rope.scaling.original_context_length": 2048, "x.context_length": 131_072}
    server.pages["/api/show"] = {"capabilities": ["completion", "vision"], "model_info": about}
    server.pages["/api/ps"] = {"models": [{"name": "big:latest", "context_length": 4096}]}
    assert (model.vision, model.native_tools, model.context) == (True, False, window)


def test_ollama_is_asked_again_after_it_had_no_answer(hosted):
    model, server = hosted("ollama:llava")
    assert not model.vision
    server.pages["/api/show"] = {"capabilities": ["completion", "vision"]}
    model.prepare()
    assert model.vision


def test_openrouter_says_what_its_model_can_do_and_would_ignore(hosted):
    model, server = hosted("openrouter:a/b:nitro")
    row = {"id": "a/b", "context_length": 65_536, "supported_parameters": ["top_p", "tools"]}
    server.pages["/api/v1/models"] = {"data": [row | {"architecture": {"input_modalities": ["text"]}}]}
    assert (model.vision, model.native_tools, model.context) == (False, True, 65_536)
    assert model.complete(sampled(top_p=0.5)).text == "Hello"
    with pytest.raises(ModelError, match=r"would ignore temperature=0\.3"):
        model.complete(sampled(temperature=0.3))


def test_a_token_provider_is_asked_before_each_request(hosted):
    tokens = iter(["entra-token-the-first", "entra-token-the-second"])
    _, server = hosted("azure:gpt-4.1", "Hello", Refuse(401, "entra-token-the-second has expired"))
    model = ak.OpenAI("gpt-4.1", f"{server.origin}/openai/v1", api_key=lambda: next(tokens))
    model.complete(HELLO)
    with pytest.raises(SetupError, match=r"\[secret\] has expired"):
        model.complete(HELLO)
    assert [each["Authorization"][7:] for each in server.headers] == [
        "entra-token-the-first",
        "entra-token-the-second",
    ]
    with pytest.raises(SetupError, match=r"gave no token.*StopIteration"):
        model.complete(HELLO)


def test_an_entra_token_in_the_environment_stands_in_for_a_key(hosted, monkeypatch):
    _, server = hosted("azure:mine")
    monkeypatch.delenv("AZURE_OPENAI_API_KEY")
    monkeypatch.setenv("AZURE_OPENAI_AD_TOKEN", "entra-token-from-outside")
    resolve("azure:mine").complete(HELLO)
    assert server.headers[0]["Authorization"] == "Bearer entra-token-from-outside"


@pytest.mark.parametrize("spec", ["anthropic:claude-sonnet-4-6", "openai:gpt-5.4"])
def test_one_roles_thinking_does_not_raise_anothers_limit(hosted, spec):
    usage = {"prompt_tokens": 9, "completion_tokens": 9, "completion_tokens_details": {"reasoning_tokens": 5}}
    model, server = hosted(spec, Say("A plan", reasoning="Hmm", usage=usage), "Hello")
    hello = Request("code", "Coder", [{"role": "user", "content": "Hi"}], max_tokens=200)
    model.complete(replace(hello, sampling=Sampling(reasoning="high")))
    model.complete(replace(hello, sampling=Sampling(max_tokens=200)))
    assert server.requests[1].get("max_tokens", server.requests[1].get("max_completion_tokens")) == 200


@pytest.mark.parametrize(
    ("text", "thinking", "cut_off"),
    [
        ("word " * 150, None, False),
        ("word " * 250, None, True),
        ("1," * 150, 700, True),
        ("1," * 150, 850, False),
        ("Yes", 10, False),  # OpenRouter counts only a summary of the thinking
    ],
    ids=["few words", "many words", "many tokens", "few tokens", "undercounted thinking"],
)
def test_a_reply_may_not_use_the_room_for_thinking(hosted, text, thinking, cut_off):
    usage = {"prompt_tokens": 9, "completion_tokens": 1000}
    usage["completion_tokens_details"] = {"reasoning_tokens": thinking}
    model, _ = hosted("openrouter:a/b", Say(text, reasoning="Hmm", usage=usage))
    sampling = Sampling(reasoning="low", max_tokens=200)
    request = Request("code", "Coder", [{"role": "user", "content": "Hi"}], max_tokens=200, sampling=sampling)
    assert model.complete(request).cut_off is cut_off
