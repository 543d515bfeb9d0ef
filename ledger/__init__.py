"""Memory Ledger: a secure transactional memory for AI agents."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .access.api_key import tenant_of_key
    from .access.rights import check_principal
    from .access.signing import public_key_of, sign_write
    from .actions.decision import ActionDeniedError, Compensation, Decision, DecisionStatus, Replay
    from .actions.guard import guard
    from .actions.handlers import Compensator
    from .api.aio import AsyncLedger, AsyncSession, AsyncTransaction, connect_async
    from .api.client import RemoteLedger, RemoteSession, RemoteTransaction, connect
    from .arguments import check_arguments
    from .authoring import CheckedPolicy, check_policy, init_policy
    from .compliance.receipt import Receipt, verify_receipt
    from .errors import (
        ConflictError,
        DeniedError,
        IntegrityError,
        InvalidInputError,
        LedgerError,
        NotFoundError,
        UnavailableError,
    )
    from .extras import needs_extra
    from .ingest.importing import check_import
    from .keys.root import RootKey
    from .ledger import Ledger
    from .model import (
        Hit,
        Isolation,
        Kind,
        Memory,
        Reason,
        Rule,
        Scope,
        Sensitivity,
        State,
        Trust,
        Verdict,
    )
    from .moving import MovedTenant, migrate
    from .opa import OpaServer
    from .principal import Principal
    from .results import (
        ConsistencyProof,
        ErasurePreview,
        Explanation,
        ImportReport,
        InclusionProof,
        Link,
        LogEntry,
        Page,
        PolicyInfo,
        Problem,
        Registration,
        Report,
        Restore,
        Stale,
    )
    from .service.request import idempotency_key
    from .session import Session
    from .settings import check_settings
    from .store.privileges import grants
    from .transaction import Transaction

__all__ = [
    "ActionDeniedError",
    "AsyncLedger",
    "AsyncSession",
    "AsyncTransaction",
    "CheckedPolicy",
    "Compensation",
    "Compensator",
    "ConflictError",
    "ConsistencyProof",
    "Decision",
    "DecisionStatus",
    "DeniedError",
    "ErasurePreview",
    "Explanation",
    "Hit",
    "ImportReport",
    "InclusionProof",
    "IntegrityError",
    "InvalidInputError",
    "Isolation",
    "Kind",
    "Ledger",
    "LedgerError",
    "Link",
    "LogEntry",
    "Memory",
    "MovedTenant",
    "NotFoundError",
    "OpaServer",
    "Page",
    "PolicyInfo",
    "Principal",
    "Problem",
    "Reason",
    "Receipt",
    "Registration",
    "RemoteLedger",
    "RemoteSession",
    "RemoteTransaction",
    "Replay",
    "Report",
    "Restore",
    "RootKey",
    "Rule",
    "Scope",
    "Sensitivity",
    "Session",
    "Stale",
    "State",
    "Transaction",
    "Trust",
    "UnavailableError",
    "Verdict",
    "check_arguments",
    "check_import",
    "check_policy",
    "check_principal",
    "check_settings",
    "connect",
    "connect_async",
    "grants",
    "guard",
    "idempotency_key",
    "init_policy",
    "migrate",
    "needs_extra",
    "public_key_of",
    "sign_write",
    "tenant_of_key",
    "verify_receipt",
]

# Imported on first use, so that `--help` and `verify_receipt` load no database code.
_MODULES = {
    "access.api_key": ("tenant_of_key",),
    "access.rights": ("check_principal",),
    "access.signing": ("public_key_of", "sign_write"),
    "service.request": ("idempotency_key",),
    "actions.decision": (
        "ActionDeniedError",
        "Compensation",
        "Decision",
        "DecisionStatus",
        "Replay",
    ),
    "actions.guard": ("guard",),
    "actions.handlers": ("Compensator",),
    "api.aio": ("AsyncLedger", "AsyncSession", "AsyncTransaction", "connect_async"),
    "api.client": ("RemoteLedger", "RemoteSession", "RemoteTransaction", "connect"),
    "arguments": ("check_arguments",),
    "authoring": ("CheckedPolicy", "check_policy", "init_policy"),
    "compliance.receipt": ("Receipt", "verify_receipt"),
    "errors": (
        "ConflictError",
        "DeniedError",
        "IntegrityError",
        "InvalidInputError",
        "LedgerError",
        "NotFoundError",
        "UnavailableError",
    ),
    "extras": ("needs_extra",),
    "ingest.importing": ("check_import",),
    "keys.root": ("RootKey",),
    "ledger": ("Ledger",),
    "model": (
        "Hit",
        "Isolation",
        "Kind",
        "Memory",
        "Reason",
        "Rule",
        "Scope",
        "Sensitivity",
        "State",
        "Trust",
        "Verdict",
    ),
    "opa": ("OpaServer",),
    "moving": ("MovedTenant", "migrate"),
    "principal": ("Principal",),
    "results": (
        "ConsistencyProof",
        "ErasurePreview",
        "Explanation",
        "ImportReport",
        "InclusionProof",
        "Link",
        "LogEntry",
        "Page",
        "PolicyInfo",
        "Problem",
        "Registration",
        "Report",
        "Restore",
        "Stale",
    ),
    "session": ("Session",),
    "settings": ("check_settings",),
    "store.privileges": ("grants",),
    "transaction": ("Transaction",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                value = globals()[name] = getattr(
                    importlib.import_module(f".{module}", __name__), name
                )
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
