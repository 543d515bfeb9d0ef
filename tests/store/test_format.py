import os
import stat
from pathlib import Path

import msgspec
import pytest
import sqlalchemy
from alembic.script import ScriptDirectory

from memory_ledger import IntegrityError, NotFoundError, UnavailableError
from memory_ledger.log import entry
from memory_ledger.log.merkle import leaf_hash
from memory_ledger.store import key_schema, migrate, schema
from memory_ledger.store.sqlite import SqliteDatabase

from .disk import DATA, KEYS, contents, sql

STORES = [("data", DATA), ("keys", KEYS)]


def layout(path):
    tables = "SELECT name, wr FROM pragma_table_list WHERE name NOT GLOB 'sqlite_*'"
    indexes = (
        'SELECT l.name, l."unique", i.name FROM pragma_index_list(?) l, pragma_index_info(l.name) i'
    )
    return {
        name: (
            no_rowid,
            sql(path, "SELECT * FROM pragma_table_info(?)", name),
            sql(path, indexes, name),
        )
        for name, no_rowid in sql(path, tables)
        if not name.endswith("_version")
    }


@pytest.mark.parametrize(("role", "file"), STORES)
def test_migrations_build_the_declared_schema(ledger, folder, tmp_path, role, file):
    declared, tables = (
        tmp_path / "declared.db",
        {"data": schema.DATA, "keys": key_schema.KEYS}[role],
    )
    tables.create_all(
        sqlalchemy.create_engine(f"sqlite:///{declared}", poolclass=sqlalchemy.NullPool)
    )
    assert layout(folder / file) == layout(declared)
    assert set(layout(declared)) == set(tables.tables)


@pytest.mark.parametrize("role", migrate.REVISIONS)
def test_listed_revisions_are_the_scripts(role):
    home = Path(migrate.__file__).parent / "migrations"
    scripts = ScriptDirectory(home, version_locations=[home / role]).walk_revisions()
    assert tuple(script.revision for script in scripts)[::-1] == migrate.REVISIONS[role]


@pytest.mark.parametrize("file", [DATA, KEYS])
def test_writes_go_through_a_fully_synchronised_wal(ledger, folder, file):
    database = SqliteDatabase(folder / file)
    with database.write(0) as connection:
        assert connection.driver.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        assert connection.driver.execute("PRAGMA synchronous").fetchone() == (2,)
    database.close()


@pytest.mark.parametrize("options", [{}, {"recovering": True}, {"tenant": "new"}])
@pytest.mark.parametrize(("role", "file"), STORES)
def test_newer_format_is_refused_untouched(open_ledger, folder, role, file, options):
    open_ledger().close()
    sql(folder / file, f"UPDATE {role}_version SET version_num = '999'")
    before = contents(folder)
    with pytest.raises(UnavailableError) as caught:
        open_ledger(**options)
    assert caught.value.code == "newer_format"
    assert contents(folder) == before


def test_entry_of_a_newer_release_stops_every_handle(open_ledger, folder):
    ledger = open_ledger()
    chat = ledger.session("ann")
    chat.remember("Likes tea")
    [(last,)] = sql(folder / DATA, "SELECT body FROM entries WHERE entry = 1")
    newer = msgspec.structs.replace(msgspec.json.decode(last, type=entry.Entry), version=2, index=2)
    body, signature = entry.sign_entry(newer, ledger._tenant.keyring.signer)
    add = "INSERT INTO entries SELECT tenant, 2, ?, ?, ? FROM entries WHERE entry = 1"
    sql(folder / DATA, add, leaf_hash(body), signature, body)
    calls = open_ledger, ledger.verify, lambda: chat.search("tea"), lambda: chat.remember("Figs")
    for call in calls:
        with pytest.raises(UnavailableError, match="Upgrade") as caught:
            call()
        assert caught.value.code == "newer_format"
    assert sql(folder / DATA, "DELETE FROM entries WHERE entry >= 2 RETURNING entry") == [(2,)]


def test_record_sealed_in_a_newer_format_is_refused_by_name(open_ledger, folder):
    id = open_ledger().session("ann").remember("Likes tea").id
    [(sealed,)] = sql(folder / DATA, "SELECT sealed FROM records WHERE id = ?", id)
    sql(folder / DATA, "UPDATE records SET sealed = ? WHERE id = ?", b"\x02" + sealed[1:], id)
    with pytest.raises(IntegrityError, match="newer format"):
        open_ledger().session("ann").get(id)


@pytest.mark.parametrize("file", [DATA, KEYS])
def test_file_that_is_no_database_is_refused_untouched(open_ledger, folder, file):
    open_ledger().close()
    (folder / file).write_bytes(b"not a database " * 500)
    before = contents(folder)
    with pytest.raises(IntegrityError) as caught:
        open_ledger()
    assert caught.value.code == "damaged_store"
    assert contents(folder) == before


@pytest.mark.parametrize("options", [{"create": False}, {"recovering": True}])
def test_reader_creates_nothing(open_ledger, folder, options):
    with pytest.raises(NotFoundError):
        open_ledger(**options)
    assert not folder.exists()


def test_only_the_owner_can_read_the_files(open_ledger, folder):
    previous = os.umask(0)
    try:
        open_ledger().session("ann").remember("Likes tea")
    finally:
        os.umask(previous)
    paths = [folder, *folder.rglob("*")]
    assert {"root.key", "keys.db-wal", "ledger.db-wal"} <= {path.name for path in paths}
    for path in paths:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path
