from pathlib import Path

from tests.evidence.witness import serving


def test_bundle_and_disclosure_verify_without_the_ledger(run, remember):
    id = remember("Likes tea\x1b[2J")
    Path("kept").write_text(run("checkpoint", "--json").out)
    run("audit", "export", "bundle", "--disclose", id)
    run("audit", "disclose", id, "--output", "record")
    Path("memory").rename("gone")
    for words in (["bundle", "--checkpoint", "kept"], ["record"]):
        path = Path(words[0])
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
        assert "Likes tea\\x1b" in run("audit", "verify", *words, "--key", "kept").out
        assert run("audit", "verify", *words, "--key", "kept", "--json").json["ok"]
    run("audit", "verify", "record", "--key", "kept", "--checkpoint", "kept", status=2)
    assert run("audit", "verify", "kept", "--key", "kept", "--json", status=1).code == "bad_bundle"
    run("audit", "verify", "absent", "--key", "kept", status=2)


def test_receipt_is_not_called_an_edited_bundle(run, remember):
    run("erase", "--memory", remember("Likes tea"), "--receipt", "receipt", "--yes")
    key = run("checkpoint", "--json").json["verifier_key"]
    assert "verify-receipt" in run("audit", "verify", "receipt", "--key", key, status=2).err


def test_every_verifier_can_require_witnesses(run, remember):
    id, named = remember("Likes tea"), ("--witnesses", "w.toml")
    key = run("checkpoint", "--json").json["verifier_key"]
    assert run("checkpoint", "--cosign", "--json", status=2).code == "no_witnesses"
    Path("plain.note").write_text(run("checkpoint").out)
    run("audit", "export", "plain.bundle")
    run("audit", "disclose", id, "-o", "plain.record")
    with serving("one.example") as witness:
        witness.trust(key)
        Path("w.toml").write_text(f'[[witness]]\nkey="{witness.key}"\nurl="{witness.member.url}"')
        Path("good.note").write_text(run(*named, "checkpoint", "--cosign").out)
        run(*named, "audit", "export", "good.bundle")
        run(*named, "audit", "disclose", id, "-o", "good.record")
    offline = ("audit", "verify", "--key", key)
    for kind, words in {
        "note": ("verify", "--checkpoint"),
        "bundle": offline,
        "record": offline,
    }.items():
        assert "one.example" in run(*named, *words, f"good.{kind}").out
        assert run(*named, *words, f"plain.{kind}", "--json", status=1).code == "no_quorum"
