"""The policy in force: a tenant's settings and compiled Rego, and how they are asked."""

import base64
import hashlib
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import msgspec

from .beliefs.record import Content, Record
from .errors import DeniedError, InvalidInputError
from .policy import DecisionName, Engine, PolicyError, Ruling, WasmEngine, shipped_bundle
from .principal import Principal
from .settings import Settings, parse_settings
from .state.plan import Plan
from .state.view import View, tampered

_SETTINGS, _BUNDLE = "settings", "bundle"
_MODULES = "modules"
"""Keeps every module that was loaded or has decided, so that a decision can be replayed after
the policy or the release has changed."""
SHIPPED = "shipped"
_MAX_BUNDLE_BYTES = 16 << 20
_MAX_REMEMBERED_ADMISSIONS = 4096


@dataclass(frozen=True, slots=True)
class PolicyInfo:
    digest: str
    """Covers the module and the settings. Decisions and log entries record it."""
    settings: dict[str, Any]
    """With every default filled in."""
    module_digest: str
    custom: bool
    """False while the Rego is the one shipped with this release."""


class Rulebook:
    def __init__(self, settings_id: str | None, settings: Settings, module: bytes) -> None:
        self.settings_id = settings_id
        self.settings = settings
        self.module = module
        self._engine: Engine = WasmEngine(module)
        self.module_digest = self._engine.digest
        self._data = msgspec.to_builtins(settings)
        self._general = {name: value for name, value in self._data.items() if name != "actions"}
        self._admissions: dict[bytes, Ruling] = {}
        self.digest = hashlib.sha256(
            bytes.fromhex(self.module_digest) + msgspec.json.encode(self._data, order="sorted")
        ).hexdigest()

    def info(self) -> PolicyInfo:
        settings = msgspec.json.decode(msgspec.json.encode(self._data))
        return PolicyInfo(
            self.digest, settings, self.module_digest, self.module != shipped_bundle()
        )

    def admit(self, principal: Principal, memory: dict[str, Any]) -> Ruling:
        # The module has no clock and no randomness, so equal questions get equal answers.
        question = msgspec.json.encode((sorted(principal.roles), memory))
        fingerprint = hashlib.blake2b(question, digest_size=16).digest()
        ruling = self._admissions.get(fingerprint)
        if ruling is None:
            if len(self._admissions) >= _MAX_REMEMBERED_ADMISSIONS:
                self._admissions.clear()
            ruling = self._ask("admit", principal.roles, {"memory": memory}, self._general)
            self._admissions[fingerprint] = ruling
        return ruling

    def act(self, roles: Collection[str], facts: dict[str, Any]) -> Ruling:
        name, actions = facts["action"], self._data["actions"]
        settings = self._general | {"actions": {name: actions[name]} if name in actions else {}}
        return self._ask("act", roles, facts, settings)

    def erase(self, principal: Principal, facts: dict[str, Any]) -> Ruling:
        return self._ask("erase", principal.roles, facts, self._general)

    def _ask(
        self,
        name: DecisionName,
        roles: Collection[str],
        facts: dict[str, Any],
        settings: dict[str, Any],
    ) -> Ruling:
        question = facts | {"principal": {"roles": sorted(roles)}, "settings": settings}
        try:
            return self._engine.decide(name, msgspec.json.encode(question))
        except PolicyError as error:
            raise DeniedError(
                f"The policy gave no answer, so this is denied: {error}", code="policy_failed"
            ) from None


class Rulebooks:
    """Keeps the rulebook in force until the log names another."""

    def __init__(self, policy: object = None) -> None:
        self._current: tuple[tuple[str | None, ...], Rulebook] | None = None

    def in_force(self, view: View) -> Rulebook:
        settings, bundle = _latest(view, _SETTINGS), _latest(view, _BUNDLE)
        ids = tuple(record.id if record else None for record in (settings, bundle))
        current = self._current
        if current is None or current[0] != ids:
            digest = bundle.moves[0].other if bundle else ""
            current = self._current = ids, archived_rulebook(view, ids[0], digest)
        return current[1]


def archived_rulebook(view: View, settings_id: str | None, module_digest: str) -> Rulebook:
    """An empty digest stands for the shipped module."""
    settings = _data(view, view.record(settings_id, [_SETTINGS])) if settings_id else {}
    module = shipped_bundle()
    if module_digest:
        packed = _data(view, _archived(view, module_digest))["module"]
        module = zlib.decompress(base64.b64decode(packed))
    return Rulebook(settings_id, parse_settings(settings), module)


def _archived(view: View, digest: str) -> Record | None:
    records = view.chain(_MODULES).records
    return next((record for record in records if record.moves[0].other == digest), None)


def _latest(view: View, chain: str) -> Record | None:
    records = view.chain(chain).records
    return records[-1] if records else None


def _data(view: View, record: Record | None) -> dict[str, Any]:
    view.open([record] if record else [])
    if record is None or record.content is None:
        raise tampered("The policy")
    return record.content.data


def check_bundle(bundle: object) -> bytes:
    if bundle == SHIPPED:
        return b""
    if not isinstance(bundle, bytes) or len(bundle) > _MAX_BUNDLE_BYTES:
        raise InvalidInputError(
            "bundle must be the bytes of a WebAssembly module compiled by OPA, at most 16 MiB, "
            f'or "{SHIPPED}"',
            code="invalid_policy",
        )
    try:
        WasmEngine(bundle).check()
    except PolicyError as error:
        raise InvalidInputError(str(error), code="invalid_policy") from None
    return bundle


def store_policy(plan: Plan, settings: Settings | None, module: bytes | None) -> None:
    """An empty module brings back the shipped one."""
    if settings is not None:
        _store(plan, _SETTINGS, msgspec.json.decode(msgspec.json.encode(settings)))
    if module is not None:
        digest = hashlib.sha256(module).hexdigest() if module else ""
        if module:
            archive_module(plan, digest, module)
        _store(plan, _BUNDLE, {}, digest)


def archive_module(plan: Plan, digest: str, module: bytes) -> None:
    if _archived(plan, digest) is None:
        _store(plan, _MODULES, {"module": base64.b64encode(zlib.compress(module)).decode()}, digest)


def _store(plan: Plan, chain: str, data: dict[str, Any], digest: str = "") -> None:
    content = Content(kind=chain, observed_at=plan.now, data=data)
    plan.add(plan.keyring.new_key(), chain, content, cause=digest)
