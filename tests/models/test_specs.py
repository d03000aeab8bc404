import subprocess
import sys

import pytest

from agentkernel.core.errors import SetupError, UsageError
from agentkernel.models.openai.providers import PROVIDERS
from agentkernel.models.scripted import Scripted
from agentkernel.models.specs import resolve, set_default


@pytest.fixture(autouse=True)
def bare_environment(monkeypatch):
    monkeypatch.delenv("AGENTKERNEL_MODEL", raising=False)
    for provider in PROVIDERS.values():
        for name in (provider.url_variable, *provider.key_variables):
            monkeypatch.delenv(name, raising=False)
    yield
    set_default(None)


def test_the_default_in_order_of_precedence(monkeypatch):
    assert resolve(None).spec == "local"
    monkeypatch.setenv("OPENAI_API_KEY", "test-key-for-specs")
    assert resolve(None).spec.startswith("openai:gpt")
    monkeypatch.setenv("AGENTKERNEL_MODEL", "manual")
    assert resolve(None).spec == "manual"
    set_default(model := Scripted(str))
    assert resolve(None) is model
    set_default(None)
    assert resolve(None).spec == "manual"


def test_a_bad_default_leaves_the_old_one():
    set_default("manual")
    with pytest.raises(UsageError):
        set_default("nonsense")
    assert resolve(None).spec == "manual"


def test_a_name_may_hold_colons():
    model = resolve(" Ollama:family:8b ")
    assert (model.name, model.spec) == ("family:8b", "ollama:family:8b")


@pytest.mark.parametrize(
    ("model", "advice"),
    [
        ("opnai:gpt", "Did you mean openai"),
        ("gpt-4o", "PROVIDER:NAME"),
        ("", "PROVIDER:NAME"),
        ("ollama", "ollama:qwen"),
        ("replay:", "replay:FILE"),
        ("local:models/missing.gguf", "no file or folder"),
        ("local:../a/b", "no file or folder"),
        (print, "Scripted"),
    ],
)
def test_bad_specs_say_what_to_do(model, advice):
    with pytest.raises(UsageError, match=advice):
        resolve(model)


def test_a_bad_variable_is_named(monkeypatch):
    monkeypatch.setenv("AGENTKERNEL_MODEL", "nonsense")
    with pytest.raises(UsageError, match="AGENTKERNEL_MODEL"):
        resolve(None)


@pytest.mark.parametrize("provider", ["openai", "azure", "anthropic", "gemini", "openrouter"])
def test_a_missing_key_is_named(provider):
    with pytest.raises(SetupError, match=f"{provider.upper()}.*_API_KEY is not set"):
        resolve(f"{provider}:any")


def test_local_without_its_packages_offers_other_models(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(SetupError, match=r"(?s)pip install xllamacpp.*key.*manual"):
        resolve("local")


def test_resolving_imports_nothing_heavy():
    code = (
        "import sys; from agentkernel.models.specs import resolve\n"
        "for spec in ('local', 'local:a/b', 'vllm:a', 'manual'): m = resolve(spec); m.name, m.context\n"
        "print(sys.modules.keys() & {'openai', 'huggingface_hub', 'xllamacpp', 'numpy', 'genai_prices'})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
