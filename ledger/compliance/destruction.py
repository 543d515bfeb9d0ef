"""The second half of an erasure. Whoever holds the commit lock next does it, so a crash cannot
leave it undone, and the receipt is always the entry after the erasure."""

from ..errors import IntegrityError
from ..inputs import to_datetime
from ..keys.sealing import Key
from ..service.shelf import erase_staged
from ..state.journal import read_entry
from ..state.plan import Plan
from ..store.expiries import ExpiryRows
from ..vectors.rows import VectorRows

ERASE, RECEIPT = "erase", "receipt"


def finish_erasure(plan: Plan) -> str:
    """Destroys the keys, checks for residue, and plans the receipt. Returns who asked."""
    entry, _ = read_entry(plan.rows, plan.keyring, plan.size - 1)
    ids, pseudonyms = [change.record for change in entry.changes], entry.detail["pseudonyms"]
    plan.rows.blank(ids)
    ExpiryRows(plan.rows).remove(ids)
    vectors = VectorRows(plan.rows)
    vectors.remove(ids)
    erase_staged(plan, {*ids, *pseudonyms})
    plan.keyring.destroy(ids, pseudonyms, entry.index)

    keys = plan.keyring.find([*ids, *pseudonyms])
    residue = sum(isinstance(key, Key) for key in keys.values())
    residue += sum(bool(sealed) for _, sealed in plan.rows.records(ids).values())
    residue += vectors.count_among(ids)
    if residue:
        raise IntegrityError(
            f"{residue} keys, records or vectors survived the erasure in entry {entry.index}, "
            "so no receipt was made. Check the stores; the next write tries again.",
            code="erasure_unfinished",
        )
    plan.detail = entry.detail["statement"] | {
        "erasure_entry": entry.index,
        "keys_destroyed": len(ids) + len(pseudonyms),
        "policy_digest": entry.policy,
        "completed_at": to_datetime(max(plan.now, entry.time)).isoformat(),
    }
    return entry.principal
