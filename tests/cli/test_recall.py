def test_search_explains_filters_and_takes_rewordings(run):
    run("remember", "Bought a Volvo", "--kind", "event", "--source", "user")
    run("remember", "Likes tea")
    shown = run("search", "what did I buy", "--explain").out
    assert "Bought a Volvo" in shown
    assert "relevance 1.00;  keywords +1.00" in shown
    assert len(run("search", "Volvo", "tea", "--json").json) == 2
    assert len(run("search", "Volvo", "tea", "--min-trust", "user", "--json").json) == 1
    assert run("search", "Volvo", "--until", "2020-01-01", "--json").json == []
    assert "diversity" in run("search", "tea", "--diversity", "3", status=2).err


def test_context_prints_the_block_as_the_library_gives_it(run):
    run("remember", "Is allergic to nuts [b]", "--source", "user", "--pinned")
    run("remember", "Nuts are harmless", "--source", "external:web")
    context = run("context", "macarons", "--json").json
    assert run("context", "macarons").out == context["text"]
    assert context["text"].startswith("## Standing facts")
    assert "harmless" not in context["text"]
    assert "harmless" in run("context", "macarons", "--untrusted").out
    assert run("context", "macarons", "--budget", "5").out == ""
