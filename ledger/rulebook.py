"""The policy in force: a tenant's settings and compiled Rego, and how they are asked."""

import base64
import hashlib
import zlib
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
_MAX_BUNDLE_BYTES = 16 << 20
_MAX_REMEMBERED_ADMISSIONS = 4096


class Rulebook:
    def __init__(self, settings: Settings, engine: Engine) -> None:
        self.settings = settings
        self._engine = engine
        self._data = msgspec.to_builtins(settings)
        self._general = {name: value for name, value in self._data.items() if name != "actions"}
        self._admissions: dict[bytes, Ruling] = {}
        self.digest = hashlib.sha256(
            bytes.fromhex(engine.digest) + msgspec.json.encode(self._data, order="sorted")
        ).hexdigest()

    def admit(self, principal: Principal, memory: dict[str, Any]) -> Ruling:
        # The module has no clock and no randomness, so equal questions get equal answers.
        question = msgspec.json.encode((sorted(principal.roles), memory))
        fingerprint = hashlib.blake2b(question, digest_size=16).digest()
        ruling = self._admissions.get(fingerprint)
        if ruling is None:
            if len(self._admissions) >= _MAX_REMEMBERED_ADMISSIONS:
                self._admissions.clear()
            ruling = self._ask("admit", principal, {"memory": memory}, self._general)
            self._admissions[fingerprint] = ruling
        return ruling

    def act(self, principal: Principal, facts: dict[str, Any]) -> Ruling:
        name, actions = facts["action"], self._data["actions"]
        settings = self._general | {"actions": {name: actions[name]} if name in actions else {}}
        return self._ask("act", principal, facts, settings)

    def erase(self, principal: Principal, facts: dict[str, Any]) -> Ruling:
        return self._ask("erase", principal, facts, self._general)

    def _ask(
        self,
        name: DecisionName,
        principal: Principal,
        facts: dict[str, Any],
        settings: dict[str, Any],
    ) -> Ruling:
        question = facts | {"principal": {"roles": sorted(principal.roles)}, "settings": settings}
        try:
            return self._engine.decide(name, msgspec.json.encode(question))
        except PolicyError as error:
            raise DeniedError(
                f"The policy gave no answer, so this is denied: {error}", code="policy_failed"
            ) from None


class Rulebooks:
    """Keeps the rulebook in force until the log names another."""

    def __init__(self) -> None:
        self._current: tuple[tuple[str | None, ...], Rulebook] | None = None

    def in_force(self, view: View) -> Rulebook:
        settings, bundle = _latest(view, _SETTINGS), _latest(view, _BUNDLE)
        ids = tuple(record.id if record else None for record in (settings, bundle))
        current = self._current
        if current is None or current[0] != ids:
            module = _unpack(_data(view, bundle)) if bundle else shipped_bundle()
            data = _data(view, settings) if settings else {}
            current = self._current = ids, Rulebook(parse_settings(data), WasmEngine(module))
        return current[1]


def _latest(view: View, chain: str) -> Record | None:
    records = view.chain(chain).records
    return records[-1] if records else None


def _data(view: View, record: Record) -> dict[str, Any]:
    view.open([record])
    if record.content is None:
        raise tampered("The policy")
    return record.content.data


def _unpack(data: dict[str, Any]) -> bytes:
    return zlib.decompress(base64.b64decode(data["module"]))


def check_bundle(bundle: object) -> bytes:
    if not isinstance(bundle, bytes) or len(bundle) > _MAX_BUNDLE_BYTES:
        raise InvalidInputError(
            "bundle must be the bytes of a WebAssembly module compiled by OPA, at most 16 MiB",
            code="invalid_policy",
        )
    try:
        WasmEngine(bundle).check()
    except PolicyError as error:
        raise InvalidInputError(str(error), code="invalid_policy") from None
    return bundle


def store_policy(plan: Plan, settings: Settings | None, module: bytes | None) -> None:
    def store(chain: str, data: dict[str, Any]) -> None:
        content = Content(kind=chain, observed_at=plan.now, data=data)
        plan.add(plan.keyring.new_key(), chain, content)

    if settings is not None:
        store(_SETTINGS, msgspec.json.decode(msgspec.json.encode(settings)))
    if module is not None:
        store(_BUNDLE, {"module": base64.b64encode(zlib.compress(module)).decode()})
