import pytest

from tests.support.server_calls import ask
from unrot.core.errors import InputError
from unrot.models import load_tokenizer, open_model

PLUGIN = """
from unrot.core.backend import Backend
from unrot.core.reply import Reply

class Acme(Backend):
    async def __call__(self, request):
        return Reply(self.spec)
"""


@pytest.fixture
def installed_plugin(tmp_path, monkeypatch):
    (tmp_path / "acme_models.py").write_text(PLUGIN)
    info = tmp_path / "acme-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: acme\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[unrot.providers]\nacme = acme_models:Acme\nbroken = acme_models:Gone\n"
    )
    monkeypatch.syspath_prepend(tmp_path)


def test_a_plugin_adds_a_provider(installed_plugin):
    assert ask(open_model("acme:big:v2")).text == "acme:big:v2"
    with pytest.raises(InputError, match="acme_models:Gone"):
        open_model("broken:x")


@pytest.mark.parametrize("spec", ["gpt-4o", "opnai:gpt-4o", ""])
def test_an_unknown_provider_lists_the_known_ones(installed_plugin, spec):
    with pytest.raises(InputError, match=r"provider:name.*anthropic.*acme"):
        open_model(spec)


def test_a_tokenizer_is_loaded_again_by_its_name():
    for spec, name in [("openai:gpt-4", "cl100k_base"), ("openai:gpt-4.1", "o200k_base")]:
        assert load_tokenizer(open_model(spec).tokenizer.name).name == name
    with pytest.raises(InputError, match="o200k_base"):
        load_tokenizer("gpt2")
