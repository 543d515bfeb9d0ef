"""Moving an embedded ledger to PostgreSQL."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from memory_ledger import (
    ConflictError,
    IntegrityError,
    Ledger,
    Principal,
    UnavailableError,
    migrate,
    verify_receipt,
)
from memory_ledger.store import transfer
from memory_ledger.store.schema import DATA
from tests.cli.conftest import run

from .cluster import new_database, sql
from .disk import texts

__all__ = ["run"]


@pytest.fixture
def filled(open_ledger):
    ledgers = {name: open_ledger(tenant=name) for name in ("one", "two")}
    for name, ledger in ledgers.items():
        session = ledger.session("ann", agent="helper", id="chat")
        event = session.record(f"Lives in {name} \0 🏠", source="user")
        session.remember(f"In {name}", key="city", derived_from=[event.id])
        ledger.session("bob").record("Forget me", source="user")
    return ledgers


@pytest.fixture
def open_moved(postgres, folder, clock):
    return lambda tenant, keys=postgres["keys"]: Ledger.open(
        postgres["target"],
        keys=keys,
        root_key=folder / "keys" / "root.key",
        tenant=tenant,
        clock=clock,
        create=False,
    )


def local(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.mark.parametrize("with_keys", [False, True])
def test_ids_proofs_and_every_row_arrive(filled, folder, postgres, open_moved, with_keys):
    old = filled["one"]
    api_key = old.add_principal(Principal("backend", roles=["application"]))
    receipt, checkpoint = old.erase(subject="bob"), old.checkpoint()
    memories = old.session("ann").page().memories
    old._tenant.reads.flush()
    proof, size = old.prove_inclusion(1), old.size
    for ledger in filled.values():
        ledger.close()

    keys = postgres["keys"] if with_keys else None
    moved = migrate(folder, postgres["target"], keys_to=keys)
    assert [each.name for each in moved] == ["one", "two"]
    assert (moved[0].size, moved[0].verifier_key) == (size, old.verifier_key)
    for table in DATA.tables:
        count = f"SELECT count(*) FROM {table}"
        assert sql(postgres["target"], count) == local(folder / "data" / "ledger.db", count)
    with open_moved("one", keys or folder / "keys") as new:
        assert new.session("ann").page().memories == memories
        assert new.authenticate(api_key).name == "backend"
        assert new.prove_inclusion(1) == proof
        verify_receipt(receipt.to_json(), new.verifier_key)
        new.session("ann").record("After the move", source="user")
        assert new.verify(checkpoint=checkpoint).problems == ()


def test_the_old_copy_cannot_fork_the_log(filled, folder, postgres, open_ledger):
    filled["two"].close()
    migrate(folder, postgres["target"])
    with pytest.raises(UnavailableError, match="was moved"):
        filled["one"].session("ann").record("From a process left running", source="user")
    with pytest.raises(UnavailableError, match="was moved"):
        open_ledger(tenant="one")
    with new_database() as second, pytest.raises(ConflictError, match="already sent"):
        migrate(folder, second)


@pytest.mark.parametrize("with_keys", [False, True])
def test_reads_that_wait_at_the_freeze_enter_neither_log_and_closing_says_so(
    filled, folder, postgres, open_moved, with_keys
):
    old, keys = filled["one"], postgres["keys"] if with_keys else None
    filled["two"].close()
    assert texts(old, "ann")
    size, entries = old.size, "SELECT count(*) FROM entries"
    migrate(folder, postgres["target"], keys_to=keys)
    with pytest.raises(UnavailableError, match="was moved"):
        old.close()
    assert local(folder / "data" / "ledger.db", entries) == sql(postgres["target"], entries)
    with open_moved("one", keys or folder / "keys") as new:
        assert (new.size, new.verify().problems) == (size, ())


def test_moved_keys_leave_no_bytes_behind(filled, folder, postgres):
    for ledger in filled.values():
        ledger.close()
    secrets = local(
        folder / "keys" / "keys.db", "SELECT wrapped FROM keys UNION SELECT master FROM tenants"
    )
    migrate(folder, postgres["target"], keys_to=postgres["keys"])
    left = b"".join(path.read_bytes() for path in (folder / "keys").iterdir())
    assert len(secrets) > 2
    assert [secret for (secret,) in secrets if secret in left] == []


def test_a_target_that_holds_the_tenant_is_refused(filled, folder, postgres):
    Ledger.open(**postgres, tenant="two").close()
    with pytest.raises(ConflictError, match="already holds"):
        migrate(folder, postgres["target"], keys_to=postgres["keys"])
    assert filled["two"].session("ann").record("Still here", source="user")


def test_a_damaged_ledger_stays_where_it_is(filled, folder, postgres):
    local(folder / "data" / "ledger.db", "UPDATE changes SET at = at + 1")
    with pytest.raises(IntegrityError, match="verifying the folder"):
        migrate(folder, postgres["target"])
    assert (
        local(folder / "data" / "ledger.db", "SELECT 1 FROM sqlite_master WHERE name = 'moved'")
        == []
    )


@pytest.mark.parametrize("copies_before_the_fault", range(4))
def test_an_interrupted_move_is_finished_by_running_it_again(
    filled, folder, postgres, open_moved, open_ledger, monkeypatch, copies_before_the_fault
):
    for ledger in filled.values():
        ledger.close()
    copy, countdown = transfer.copy_tenant, iter(range(copies_before_the_fault, -1, -1))

    def interrupted(*arguments):
        copy(*arguments)
        if not next(countdown):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(transfer, "copy_tenant", interrupted)
        with pytest.raises(KeyboardInterrupt):
            migrate(folder, postgres["target"], keys_to=postgres["keys"])
    if copies_before_the_fault:
        with pytest.raises(UnavailableError, match="was moved"):
            open_ledger(tenant="one")
    else:
        assert open_ledger(tenant="one").size == 4

    moved = migrate(folder, postgres["target"], keys_to=postgres["keys"])
    assert migrate(folder, postgres["target"], keys_to=postgres["keys"]) == moved
    with open_moved("two") as ledger:
        assert "In two" in texts(ledger, "ann")
    # The read is in the new log alone, which a repeated move leaves as it is.
    one, two = migrate(folder, postgres["target"], keys_to=postgres["keys"])
    assert (one, two) == (moved[0], replace(moved[1], size=moved[1].size + 1))


def test_the_commands_move_a_ledger_and_print_its_grants(postgres, run):
    key = run("init", "--json").json["verifier_key"]
    run("remember", "Likes tea")
    assert "Moved and verified default: 2 entries" in run("migrate-to", postgres["target"]).out
    assert run("list", "--json", status=1).code == "moved"

    place = ("--ledger", postgres["target"], "--keys", "memory/keys")
    assert "Likes tea" in run(*place, "list").out
    shown = run(*place, "init", "--database-role", "workers")
    assert shown.out.strip() == key
    assert 'GRANT SELECT, INSERT ON entries TO "workers";' in shown.err
    document = run(*place, "init", "--json").json
    assert list(document["grants"]) == ["data"]
    assert "://" not in shown.err + json.dumps(document)
