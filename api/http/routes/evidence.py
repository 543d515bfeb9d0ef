"""Evidence for an outside auditor."""

import json
from typing import TypedDict, cast

import msgspec

from ..bodies import Model
from ..operation import Call, Routes, arguments
from .memories import EXAMPLE_ID

routes = Routes("Evidence")


class BundleRequest(Model):
    """`disclose` has the ids of records to show in the clear. Give every page the same ones."""

    cursor: str | None = None
    disclose: tuple[str, ...] = ()


class DisclosureRequest(Model):
    id: str


class BundlePage(msgspec.Struct):
    """The texts of all pages, joined, are the bundle. `cursor` is null on the last."""

    text: str
    cursor: str | None


class DisclosureProof(TypedDict):
    entry: str
    index: int
    path: list[str]
    checkpoint: str


class Disclosure(TypedDict):
    """Keep it whole: `memory-ledger audit verify` checks it offline."""

    format: str
    record: str
    plaintext: str
    key: str
    proof: DisclosureProof


class CosignedCheckpoint(msgspec.Struct):
    checkpoint: str


@routes.read("POST /v1/evidence/bundle", disclose=[])
def export_bundle(call: Call, body: BundleRequest) -> BundlePage:
    """Fetch the log as a bundle that the public key alone checks, a page at a time."""
    page = call.ledger.evidence.export_page(**arguments(body), principal=call.principal)
    return BundlePage(*page)


@routes.read("POST /v1/evidence/disclosure", id=EXAMPLE_ID)
def disclose(call: Call, body: DisclosureRequest) -> Disclosure:
    """Disclose one memory or decision, with its proof. No erasure reaches the copy."""
    disclosure = call.ledger.evidence.disclose(body.id, principal=call.principal)
    return cast(Disclosure, json.loads(disclosure.to_json()))


@routes.read("POST /v1/evidence/cosign")
def cosign(call: Call, body: Model) -> CosignedCheckpoint:
    """Have the newest checkpoint cosigned by the witnesses that the operator configured."""
    return CosignedCheckpoint(call.ledger.evidence.cosign(principal=call.principal))
