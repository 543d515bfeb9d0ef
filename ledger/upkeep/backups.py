"""Backs up the two stores, and puts a backup back. The root key is in neither copy."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path

from .. import inputs
from ..compliance.restoring import redo_erasures
from ..errors import ConflictError, IntegrityError, InvalidInputError, UnavailableError
from ..keys import generations
from ..keys.keyring import Keyring, count_key_rows, has_keys, mark_restored, restored_tenants
from ..keys.masters import identity_of
from ..keys.root import RootKeys, Roots, parse_roots
from ..ledger import Ledger
from ..log.entry import open_entry
from ..opening import refuse_if_moved
from ..store import transfer
from ..store.data import DataRows
from ..store.database import Connection, Database
from ..store.migrate import revision_of, upgrade
from ..store.places import Place, default_keys, parse_place, stores_at
from .archive import Archive, open_archive, write_archive
from .results import Backup, Restoration
from .stores import Clock, Location, holds_keys, no_ledger, now_of, roots_for

_LOST = (
    "All that was logged since the backup is lost: memories, revocations of memories and API keys, "
    "policy changes, legal holds, restrictions, consent withdrawals, entries in the request "
    "register, and the ledger's copies of receipts. Make them again before agents or a sweep run."
)
_OLD_KEYS = (
    "The key store came from a backup too. The erasures in the replaced data store's log were "
    "made again, but any other since that backup is undone. Repeat each one before agents run."
)
_KEPT = (
    "Delete the copy of the replaced data once you no longer need it: the keys of the records "
    "that only it holds stay in the key store, where no later erasure finds them."
)


def backup(
    target: Location,
    *,
    data_to: Location,
    keys_to: Location,
    keys: Location | None = None,
    root_key: RootKeys | None = None,
    clock: Clock | None = None,
) -> Backup:
    """Copies every tenant, while the ledger serves, into a new folder in each of two places.

    The root key is not read. If it is given, a place that holds its file is refused.
    """
    data_home, key_home = _folder(data_to, "data_to"), _folder(keys_to, "keys_to")
    created_at = inputs.to_datetime(now_of(clock))
    id = _new_id(created_at)
    with _stores(target, keys) as (place, key_place, data, key_store):
        _require_apart(place, key_place, root_key, data_home, key_home)
        if not revision_of(data, "data"):
            raise no_ledger()
        if not holds_keys(key_store):
            raise _keys_missing("The key store is empty")
        # Keys are made before the records that they seal, so a later copy has all that these need.
        with data.snapshot() as connection:
            logged = transfer.tenants_with_logs(connection)
            manifest = write_archive(data, connection, "data", data_home / id, created_at)
        with key_store.snapshot() as connection:
            if not all(has_keys(connection, tenant) for tenant in logged):
                raise _keys_missing("Only the data was copied: the key store lacks a tenant")
            write_archive(key_store, connection, "keys", key_home / id, created_at)
            is_rotating = bool(generations.unfinished_tenants(connection))
            generation = None if is_rotating else generations.generation_of(connection)
        _note_backup(key_store, generation, id)
    return Backup(
        id=id,
        created_at=created_at,
        data=str(data_home / id),
        keys=str(key_home / id),
        entries=manifest.rows["entries"],
        generation=generation,
    )


def restore(
    target: Location,
    *,
    data_from: Location,
    keys_from: Location | None = None,
    keys: Location | None = None,
    root_key: RootKeys | None = None,
    reason: str | None = None,
    keep_in: Location | None = None,
    clock: Clock | None = None,
) -> Restoration:
    """Replaces the data store, every tenant of it, with the backup in the folder `data_from`.

    A key store that exists is never written over, so what was erased stays erased; `keys_from`
    is for one that was lost. What is replaced is kept in `keep_in`, by default beside the backup.
    With `reason`, each tenant's restore is also accepted.
    """
    source, now = _folder(data_from, "data_from"), inputs.to_datetime(now_of(clock))
    keep = source.parent if keep_in is None else _folder(keep_in, "keep_in")
    if reason is not None:
        inputs.text(reason, "reason", inputs.MAX_QUERY_BYTES)
    with ExitStack() as stack:
        place, key_place, data, key_store = stack.enter_context(_stores(target, keys))
        archive = stack.enter_context(open_archive(source, "data"))
        roots = roots_for(key_place, root_key)
        # 1. Find every reason to refuse. 2. Keys, if they were lost. 3. Data, all or nothing.
        keys_restored = not holds_keys(key_store)
        if keys_restored:
            if keys_from is None:
                raise _keys_missing("The key store is empty, and no backup of it was named")
            old_keys = stack.enter_context(open_archive(_folder(keys_from, "keys_from"), "keys"))
            _restore_keys(archive, old_keys, key_store, roots)
        else:
            with key_store.read() as connection:
                _require_keys_for(archive, connection, roots)
        with key_store.read() as connection:
            fenced = restored_tenants(connection)
        _redo_erasures(data, key_store, fenced, roots)
        kept = keep / f"{_new_id(now)}-replaced"
        before = _replace_data(archive, data, kept, now)
        # Not every tenant of the key store: some may keep their data in another database.
        ids = {*before, *transfer.tenants_with_logs(archive.connection)}
        with key_store.read() as connection:
            known = [id for id in ids if has_keys(connection, id)]
            names = sorted(identity_of(connection, id, roots).name for id in known)
    accepted = {}
    for name in names if reason is not None else ():
        with Ledger.open(
            place, keys=key_place, root_key=roots, tenant=name, clock=clock, recovering=True
        ) as ledger:
            accepted[name] = ledger.accept_restore(reason=str(reason))
    return Restoration(
        backup=archive.manifest.id,
        created_at=archive.manifest.created_at,
        tenants=tuple(names),
        accepted=accepted,
        keys_restored=keys_restored,
        replaced=str(kept) if before else None,
        warnings=(_LOST, *[_OLD_KEYS] * bool(ids & {*fenced}), *[_KEPT] * bool(before)),
    )


def _new_id(time: datetime) -> str:
    return f"{time:%Y%m%dT%H%M%S}Z-{os.urandom(4).hex()}"


def _folder(given: object, name: str) -> Path:
    if not isinstance(place := parse_place(given, name), Path):
        raise InvalidInputError(f"{name} must be a folder")
    return place.resolve()


@contextmanager
def _stores(target: object, keys: object) -> Iterator[tuple[Place, Place, Database, Database]]:
    place = parse_place(target, "target")
    key_place = default_keys(place) if keys is None else parse_place(keys, "keys")
    data, key_store = stores_at(place, key_place)
    with closing(data), closing(key_store):
        with _blaming(data):
            refuse_if_moved(data)
        yield place, key_place, data, key_store


def _require_apart(
    place: Place, key_place: Place, root_key: object, data_home: Path, key_home: Path
) -> None:
    live_data = [place / "data"] if isinstance(place, Path) else []
    live_keys = [key_place] if isinstance(key_place, Path) else []
    files = [] if root_key is None else [file.path for file in parse_roots(root_key).files]
    for home, others, cause in (
        (data_home, [key_home], "data_to and keys_to must be two places, neither in the other"),
        (data_home, [*live_keys, *files], "data_to must lie apart from the keys and the root key"),
        (key_home, [*live_data, *live_keys, *files], "keys_to must lie apart from the live ledger"),
    ):
        for other in map(Path.resolve, others):
            if home.is_relative_to(other) or other.is_relative_to(home):
                raise InvalidInputError(
                    f"{cause}, or a backup would outlive erasure", code="backups_together"
                )


def _note_backup(key_store: Database, generation: int | None, id: str) -> None:
    """This is how retirement knows that a durable copy opens under the new root key alone."""
    with key_store.read() as connection:
        row = generations.latest_rotation(connection)
    if row and row.generation == generation and not row.backup:
        with key_store.write(generations.WHOLE_STORE) as connection:
            row = generations.latest_rotation(connection)
            if row and row.generation == generation:
                generations.note_rotation(connection, row._replace(backup=id))


def _require_keys_for(archive: Archive, keys: Connection, roots: Roots) -> None:
    for tenant in transfer.tenants_with_logs(archive.connection):
        if not has_keys(keys, tenant):
            raise _keys_missing("Nothing was restored: the key store lacks a tenant of this backup")
        verifier = identity_of(keys, tenant, roots).signer().verifier
        try:
            for row in DataRows(archive.connection, tenant).entries(0, 1):
                open_entry(row.entry, row.body, row.signature, verifier)
        except IntegrityError:
            raise _wrong_backup() from None
        records = archive.connection.driver.execute(
            "SELECT id FROM records WHERE tenant = ?", [tenant]
        )
        while ids := [id for (id,) in records.fetchmany(4096)]:
            if count_key_rows(keys, tenant, ids) < len(ids):
                raise _keys_missing("Nothing was restored: the key store is older than this backup")


def _restore_keys(archive: Archive, old_keys: Archive, key_store: Database, roots: Roots) -> None:
    # Keys are made ahead of use, so older ones may cover every record, and yet lack a newer
    # user's pseudonym or hold a key that this data says is erased.
    if old_keys.manifest.created_at < archive.manifest.created_at:
        raise _keys_missing("Nothing was restored: the backup of the keys is older than the data's")
    # The archive has no index, so it is judged once loaded, and rolled back if it is found wanting.
    upgrade(key_store, "keys")
    with key_store.write(generations.WHOLE_STORE) as connection:
        transfer.exclude_all_writers(key_store, connection)
        if generations.all_tenants(connection):
            raise ConflictError(
                "Another process made a key store here meanwhile. Stop it, and try again.",
                code="still_in_use",
            )
        old_keys.load_into(key_store, connection)
        mark_restored(connection)
        _require_keys_for(archive, connection, roots)


def _redo_erasures(data: Database, key_store: Database, fenced: list[int], roots: Roots) -> None:
    """A data store that outlived its keys knows of erasures that their backup does not."""
    with _blaming(data):
        if not (fenced and revision_of(data, "data")):
            return
    for tenant in fenced:
        with key_store.read() as connection:
            name = identity_of(connection, tenant, roots).name
        keyring = Keyring(key_store, tenant, name, roots, partial(refuse_if_moved, data))
        with _blaming(data), data.read() as connection:
            redo_erasures(DataRows(connection, tenant), keyring)


def _replace_data(archive: Archive, data: Database, kept: Path, now: datetime) -> list[int]:
    """In place and under the writers' lock, so a process that was left running sees a rollback
    and refuses, where it would go on writing to a file that had been swapped. Returns the tenants
    that the store held."""
    with _blaming(data):
        upgrade(data, "data")
        with data.write(generations.WHOLE_STORE) as connection:
            transfer.exclude_all_writers(data, connection)
            before = transfer.tenants_with_logs(connection)
            if before:
                if not set(before) & set(transfer.tenants_with_logs(archive.connection)):
                    raise _wrong_backup()
                write_archive(data, connection, "data", kept, now)
            archive.load_into(data, connection)
    return before


@contextmanager
def _blaming(data: Database) -> Iterator[None]:
    try:
        yield
    except IntegrityError as error:
        if error.code != "damaged_store":
            raise
        remedy = "use a new, empty database" if data.is_remote else "move the data/ folder aside"
        raise IntegrityError(
            f"The data store is too damaged to copy. Stop every worker, {remedy}, and restore.",
            code="damaged_store",
        ) from None


def _wrong_backup() -> InvalidInputError:
    return InvalidInputError(
        "This backup is of another ledger, so it was not restored.", code="wrong_backup"
    )


def _keys_missing(cause: str) -> UnavailableError:
    return UnavailableError(
        f"{cause}. Point `keys` at the right one; if that is lost, restore into an empty one from "
        "a backup of the keys that is at least as new as the data.",
        code="keys_missing",
    )
