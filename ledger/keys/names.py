"""Finds the subjects whose names the key store no longer knows."""

from collections.abc import Collection

from ..store.database import ListQuery
from .keyring import Keyring

_BLINDED = ListQuery("SELECT id, blinded FROM pseudonyms WHERE tenant = :tenant AND id IN (:items)")


def unnamed(keyring: Keyring, tenant: int, subjects: Collection[tuple[str, str]]) -> set[str]:
    """Of these names and pseudonyms, the pseudonyms that their name does not lead to."""
    with keyring.database.read() as connection:
        ids = [id for _, id in subjects]
        rows: dict[str, object] = dict(connection.rows_among(_BLINDED, ids, tenant=tenant))
        return {
            id for name, id in subjects if not keyring.leads_to(connection, name, id, rows.get(id))
        }
