from pathlib import Path

import pytest

from memory_ledger.api.http import Config, read_config
from tests.models.conftest import server

__all__ = ["server"]


def test_reindex_gives_meaning_to_a_keyword_ledger(run, remember, server):
    run("init")
    remember("auto")
    model = ("--embedder", f"{server.url}#small")
    assert "--embedder" in run("reindex", status=2).err
    assert "goes before the command" in run("reindex", *model, status=2).err
    assert "Embedded 1 memory." in run(*model, "reindex").out
    assert "Nothing to do" in run(*model, "reindex").out
    assert run(*model, "reindex", "--afresh", "--json").json == {"embedded": 1}
    assert "auto" in run(*model, "search", "car").out
    assert "auto" not in run("search", "car").out
    assert "auto" in run("search", "auto").out


def test_variable_names_the_embedder_and_its_failure_is_explained(run, server, monkeypatch):
    monkeypatch.setenv("MEMORY_LEDGER_EMBEDDER", f"{server.url}#small")
    run("init")
    server.script = [(401, {})]
    assert run("remember", "tea", "--json", status=1).code == "embedder_failed"


@pytest.mark.parametrize("role", ["embedder", "reranker", "extractor"])
@pytest.mark.parametrize("name", ["./absent", "http://localhost/v1", "json:absent"])
def test_model_that_cannot_be_stops_serve(run, role, name):
    assert run(f"--{role}", name, "serve", "--json", status=2).code == "invalid_config"
    Path("server.toml").write_text(f'{role} = "{name}"')
    assert run("serve", "--config", "server.toml", "--json", status=2).code == "invalid_config"


def test_model_that_cannot_be_imported_says_where_modules_are_sought(run):
    Path("server.toml").write_text('embedder = "my_models:embed"')
    assert "PYTHONPATH" in run("serve", "--config", "server.toml", status=2).err


def test_option_wins_over_the_configuration():
    text = 'embedder = "a/file"\nreranker = "b/file"\nmin_similarity = 0'
    config = read_config(text, Config("memory", embedder="a/option"))
    assert (config.embedder, config.reranker, config.min_similarity) == ("a/option", "b/file", 0)
