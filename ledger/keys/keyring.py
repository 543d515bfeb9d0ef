"""One tenant's keys: made ahead of use, fetched on demand, and destroyed by erasure."""

import os
import threading
from collections.abc import Iterator, Sequence

import msgspec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from sqlalchemy import bindparam, insert, select, update

from ..errors import IntegrityError
from ..log.note import Signer, Verifier
from ..store.data import of_tenant
from ..store.database import Connection, Database, ListQuery, Query
from ..store.key_schema import (
    checkpoints,
    keys,
    pseudonyms,
    pseudonyms_by_name,
    tenants,
    tombstones,
)
from .root import RootKey
from .sealing import SECRET_BYTES, Key, seal, unseal

_FIRST_BATCH, _LARGEST_BATCH = 4, 2048
_MAX_CACHED_PSEUDONYMS = 50_000
_DESTROYED = bytes(1 + 12 + SECRET_BYTES + 16)

_ANY_TENANT = Query(select(tenants.c.tenant).limit(1))
_TENANT = Query(of_tenant(tenants))
_KEYS = ListQuery(lambda items: of_tenant(keys).where(keys.c.id.in_(items)))
_TOMBSTONES = ListQuery(lambda items: of_tenant(tombstones).where(tombstones.c.id.in_(items)))
_DESTROYED_AFTER = Query(
    of_tenant(tombstones, "id")
    .where(tombstones.c.id > bindparam("after"))
    .order_by(tombstones.c.id)
    .limit(512)
)
_PSEUDONYM = Query(of_tenant(pseudonyms, "id").where(pseudonyms.c.blinded == bindparam("blinded")))
_CHECKPOINT = Query(of_tenant(checkpoints))
_ADD = {
    table.name: Query(insert(table))
    for table in (tenants, keys, pseudonyms, tombstones, checkpoints)
}
_OVERWRITE_KEYS = ListQuery(
    lambda items: (
        update(keys)
        .where(keys.c.tenant == bindparam("of"), keys.c.id.in_(items))
        .values(wrapped=_DESTROYED)
    )
)
_OVERWRITE_NAME = Query(
    update(pseudonyms)
    .where(pseudonyms.c.tenant == bindparam("of"), pseudonyms.c.id == bindparam("which"))
    .values(blinded=bindparam("noise"))
)
_SWAP_CHECKPOINT = Query(
    update(checkpoints)
    .where(checkpoints.c.tenant == bindparam("of"), checkpoints.c.note == bindparam("old"))
    .values(note=bindparam("new"))
)


class _Identity(msgspec.Struct, frozen=True):
    origin: str
    signing_seed: bytes
    naming_secret: bytes


def any_tenant_with_keys(connection: Connection) -> int | None:
    return next((tenant for (tenant,) in connection.rows(_ANY_TENANT)), None)


def has_keys(connection: Connection, tenant: int) -> bool:
    return bool(connection.rows(_TENANT, tenant=tenant))


def create_keys(database: Database, tenant: int, tenant_name: str, root: RootKey) -> None:
    master = os.urandom(32)
    identity = _Identity(
        f"memory-ledger/{os.urandom(8).hex()}", os.urandom(32), os.urandom(SECRET_BYTES)
    )
    sealed = seal(AESGCM(master), msgspec.json.encode((tenant_name, identity)), "signing key")
    wrapped = root.wrap(master)
    with database.write(tenant) as connection:
        if not has_keys(connection, tenant):
            # One root key wraps the whole store, so it must open what is already there.
            for (other,) in connection.rows(_ANY_TENANT):
                _open_keys(connection, other, root)
            connection.insert(_ADD["tenants"], [(tenant, wrapped, sealed)])
            connection.insert(_ADD["checkpoints"], [(tenant, "")])


def verifier_of(connection: Connection, tenant: int, root: RootKey) -> Verifier:
    _, _, identity = _open_keys(connection, tenant, root)
    return Signer(identity.origin, identity.signing_seed).verifier


def name_of(connection: Connection, tenant: int, root: RootKey) -> str:
    return _open_keys(connection, tenant, root)[1]


def _open_keys(connection: Connection, tenant: int, root: RootKey) -> tuple[AESGCM, str, _Identity]:
    """A tenant's master key, name and identity."""
    [(wrapped, sealed)] = connection.rows(_TENANT, tenant=tenant)
    master = AESGCM(root.unwrap(wrapped))
    owner, identity = msgspec.json.decode(
        unseal(master, sealed, "signing key"), type=tuple[str, _Identity]
    )
    return master, owner, identity


class Keyring:
    def __init__(self, database: Database, tenant: int, tenant_name: str, root: RootKey) -> None:
        self.database = database
        self._tenant = tenant
        with database.read() as connection:
            self._master, owner, identity = _open_keys(connection, tenant, root)
        if owner != tenant_name:
            raise IntegrityError("These keys belong to another tenant.", code="wrong_keys")
        self.signer = Signer(identity.origin, identity.signing_seed)
        self.naming = Key("", identity.naming_secret)
        self._pseudonyms: dict[str, Key] = {}
        self._unused: list[Key] = []
        self._batch_size = _FIRST_BATCH
        self._batch_owner = os.getpid()
        self._batch_lock = threading.Lock()

    def new_key(self) -> Key:
        """A key that is already durable, and is never handed out again. Its id is the record's."""
        with self._batch_lock:
            if self._batch_owner != os.getpid():
                self._unused, self._batch_owner = [], os.getpid()
            if not self._unused:
                # Ids with one prefix are neighbours in every index.
                prefix = os.urandom(10).hex()
                batch = [
                    Key(f"{prefix}{number:04x}", os.urandom(SECRET_BYTES))
                    for number in range(self._batch_size)
                ]
                with self.database.write(self._tenant) as connection:
                    self._store(connection, batch)
                self._unused = batch[::-1]
                self._batch_size = min(self._batch_size * 2, _LARGEST_BATCH)
            return self._unused.pop()

    def _store(self, connection: Connection, batch: Sequence[Key]) -> None:
        rows = [(self._tenant, k.id, seal(self._master, k.secret, f"key {k.id}")) for k in batch]
        connection.insert(_ADD["keys"], rows)

    def find(self, ids: Sequence[str]) -> dict[str, Key | int]:
        """Each id's key, or the index of the entry that erased it. Lost keys are left out."""
        with self.database.read() as connection:
            found: dict[str, Key | int] = {
                id: Key(id, unseal(self._master, wrapped, f"key {id}"))
                for id, wrapped in connection.rows_among(_KEYS, ids, tenant=self._tenant)
                if wrapped != _DESTROYED
            }
            absent = [id for id in ids if id not in found]
            graves = connection.rows_among(_TOMBSTONES, absent, tenant=self._tenant)
        for id, entry, signature in graves:
            if self.signer.verifier.verifies(_tombstone(id, entry), signature):
                found[id] = entry
        return found

    def fetch(self, ids: Sequence[str]) -> dict[str, Key]:
        """The keys that have not been erased. A lost one is an error."""
        found = self.find(ids)
        for id in ids:
            if id not in found:
                raise IntegrityError(
                    f"The key of record {id} is missing, and no erasure accounts for it. "
                    "Restore a key store that is at least as new as the data.",
                    code="key_missing",
                )
        return {id: key for id, key in found.items() if isinstance(key, Key)}

    def find_pseudonym(self, subject: str) -> Key | None:
        # `forget` swaps the dictionary, so a lookup that overlaps an erasure caches nothing.
        cache = self._pseudonyms
        if known := cache.get(subject):
            return known
        with self.database.read() as connection:
            rows = connection.rows(_PSEUDONYM, tenant=self._tenant, blinded=self._blind(subject))
        for key in self.fetch([id for (id,) in rows]).values():
            if len(cache) >= _MAX_CACHED_PSEUDONYMS:
                cache.clear()
            cache[subject] = key
            return key
        return None

    def pseudonym(self, subject: str) -> Key:
        if known := self.find_pseudonym(subject):
            return known
        key, blinded = Key(os.urandom(12).hex(), os.urandom(SECRET_BYTES)), self._blind(subject)
        with self.database.write(self._tenant) as connection:
            if not connection.rows(_PSEUDONYM, tenant=self._tenant, blinded=blinded):
                self._store(connection, [key])
                connection.insert(_ADD["pseudonyms"], [(self._tenant, key.id, blinded)])
                return key
        return self.find_pseudonym(subject) or key

    def _blind(self, subject: str) -> bytes:
        return self.naming.mac(f"memory-ledger/subject/v1\n{subject}".encode())

    def forget(self) -> None:
        self._pseudonyms = {}

    def destroy(self, ids: Sequence[str], subjects: Sequence[str], entry: int) -> None:
        """Overwrites records' keys and subjects' pseudonyms, by id. Safe to repeat."""
        doomed = [*ids, *subjects]
        with self.database.write(self._tenant) as connection:
            done = {
                row[0] for row in connection.rows_among(_TOMBSTONES, doomed, tenant=self._tenant)
            }
            graves = [
                (self._tenant, id, entry, self.signer.sign(_tombstone(id, entry)))
                for id in doomed
                if id not in done
            ]
            connection.insert(_ADD["tombstones"], graves)
            connection.change_among(_OVERWRITE_KEYS, doomed, of=self._tenant)
            for id in subjects:
                connection.change(_OVERWRITE_NAME, of=self._tenant, which=id, noise=os.urandom(32))
        self.forget()
        self.database.scrub(pseudonyms_by_name if subjects else None)

    def destroyed(self) -> Iterator[list[str]]:
        """The ids of all the keys that erasures have destroyed, a page at a time."""
        after = ""
        while True:
            with self.database.read() as connection:
                rows = connection.rows(_DESTROYED_AFTER, tenant=self._tenant, after=after)
            if not rows:
                return
            after = rows[-1][0]
            found = self.find([id for (id,) in rows])
            yield [id for id, key in found.items() if isinstance(key, int)]

    def discard(self, ids: Sequence[str]) -> None:
        """Overwrites keys that no record was sealed under, and that so need no tombstone."""
        if ids:
            with self.database.write(self._tenant) as connection:
                connection.change_among(_OVERWRITE_KEYS, ids, of=self._tenant)

    def checkpoint(self) -> str:
        """The newest checkpoint that was stored here; empty before the first."""
        with self.database.read() as connection:
            for (note,) in connection.rows(_CHECKPOINT, tenant=self._tenant):
                return str(note)
        raise IntegrityError("The key store has lost its checkpoint.", code="damaged_store")

    def swap_checkpoint(self, old: str, new: str) -> bool:
        with self.database.write(self._tenant) as connection:
            return bool(connection.change(_SWAP_CHECKPOINT, of=self._tenant, old=old, new=new))


def _tombstone(id: str, entry: int) -> bytes:
    return f"\x00memory-ledger/tombstone/v1\n{id}\n{entry}\n".encode()
