"""Writes the version 1 fixtures: python -m tests.release.regenerate

Once version 1 is released they never change. A later format gets a folder of its own.
"""

import argparse
import io
import json
import shutil
import sqlite3
import tempfile
from base64 import b64decode
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from . import seed, story

_SCHEMA = "SELECT type, name, sql FROM sqlite_master WHERE sql IS NOT NULL ORDER BY rowid"
_LONGEST_BLOB = 16_384


def read(path):
    """Each table's rows, and the statements that make the tables and indexes."""
    with closing(sqlite3.connect(path)) as database:
        objects = database.execute(_SCHEMA).fetchall()
        names = [name for kind, name, _ in objects if kind == "table"]
        tables = {name: database.execute(f"SELECT * FROM {name}").fetchall() for name in names}
    return tables, [" ".join(sql.split()) for _, _, sql in objects]


def literal(value, out):
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if not isinstance(value, bytes):
        return "NULL" if value is None else repr(value)
    if len(value) > _LONGEST_BLOB:
        # The policy's compiled module, which is sealed with the first decision.
        (out / (name := f"large-{len(list(out.glob('large-*')))}.sealed")).write_bytes(value)
        return f"file('{name}')"
    if value.startswith(b'{"') and value.isascii():
        return f"CAST({literal(value.decode(), out)} AS BLOB)"
    return f"zeroblob({len(value)})" if value and not any(value) else f"x'{value.hex()}'"


def recipes(keys):
    """For each wrapped secret of the key store, the SQL that makes it again from the seed."""
    found = {}

    def drawn(secret):
        return f"drawn({seed.STREAM.index(secret)}, {len(secret)})"

    def open_sealed(sealed, key, key_sql, context, show=drawn):
        plain = AESGCM(key).decrypt(sealed[1:13], sealed[13:], context.encode())
        found[sealed] = f"seal({key_sql}, {drawn(sealed[1:13])}, {show(plain)}, '{context}')"
        return plain

    def identity(plain):
        name, origin, *secrets = json.loads(plain).values()
        return f"identity('{name}', '{origin}', {', '.join(drawn(b64decode(s)) for s in secrets)})"

    [(_, wrapped_master, sealed_identity, *_)] = keys["tenants"]
    master = open_sealed(wrapped_master, seed.ROOT_KEY, "root_key()", "master key")
    under = seed.wrapping_key(master), f"wrapping_key({drawn(master)})"
    open_sealed(sealed_identity, *under, "signing key", identity)
    for _, id, wrapped in keys["keys"]:
        if any(wrapped):
            open_sealed(wrapped, *under, f"key {id}")
    return found


def dump(folder, role, out):
    tables, schema = read(folder / seed.STORES[role])
    secrets = recipes(tables) if role == "keys" else {}
    lines = ["PRAGMA journal_mode = WAL", "BEGIN", *schema]
    for table, rows in tables.items():
        values = (", ".join(secrets.get(v) or literal(v, out) for v in row) for row in rows)
        lines += [f"INSERT INTO {table} VALUES\n(" + "),\n(".join(values) + ")"] if rows else []
    (out / f"{role}.sql").write_text(";\n".join([*lines, "COMMIT;\n"]), "utf-8")


def describe(archive, live):
    (tables, schema), (stored, _) = read(Path(archive, "rows.db")), read(live)
    assert all(set(rows) == set(stored[table]) for table, rows in tables.items())
    manifest = json.loads(Path(archive, "manifest.json").read_bytes())
    return {"manifest": manifest | {"sha256": None}, "schema": schema}


def generate(work):
    folder, out = work / "ledger", work / "out"
    out.mkdir()
    with (
        patch("os.urandom", io.BytesIO(seed.STREAM).read),
        patch("secrets.token_bytes", lambda length: seed.TOKEN),
    ):
        names, made = story.tell(folder, out)
    archives = {}
    for role, file in seed.STORES.items():
        dump(folder, role, out)
        archives[role] = describe(getattr(made, role), folder / file)
    for name, value in (("names", names), ("backup", archives)):
        text = json.dumps(value, indent=1, ensure_ascii=False)
        (out / f"{name}.json").write_text(text + "\n", "utf-8")
    rebuilt = seed.build_ledger(work / "rebuilt", out)
    for file in seed.STORES.values():
        assert read(rebuilt / file) == read(folder / file), f"{file} is not rebuilt byte for byte"
    return out


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--overwrite", action="store_true", help="only before the release")
    if not parser.parse_args(arguments).overwrite and seed.FIXTURES.exists():
        parser.error("the fixtures exist, and released ones never change. See --help.")
    with tempfile.TemporaryDirectory() as work:
        out = generate(Path(work))
        shutil.rmtree(seed.FIXTURES, ignore_errors=True)
        shutil.copytree(out, seed.FIXTURES, copy_function=shutil.copyfile)


if __name__ == "__main__":
    main()
