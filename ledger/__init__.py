"""Memory Ledger: a secure transactional memory for AI agents."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .actions.decision import ActionDeniedError, Compensation, Decision, DecisionStatus, Replay
    from .actions.guard import guard
    from .authoring import CheckedPolicy, check_policy, init_policy
    from .compliance.proofs import ConsistencyProof, InclusionProof, LogEntry
    from .compliance.receipt import Receipt, verify_receipt
    from .compliance.selection import ErasurePreview
    from .compliance.verification import Problem, Report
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
    from .ingest.importing import ImportReport, check_import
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
    from .principal import Principal
    from .recall.custody import Explanation, Link
    from .recall.stale import Stale
    from .rulebook import PolicyInfo
    from .session import Session
    from .settings import check_settings
    from .transaction import Transaction

__all__ = [
    "ActionDeniedError",
    "CheckedPolicy",
    "Compensation",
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
    "NotFoundError",
    "PolicyInfo",
    "Principal",
    "Problem",
    "Reason",
    "Receipt",
    "Replay",
    "Report",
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
    "check_import",
    "check_policy",
    "check_settings",
    "guard",
    "init_policy",
    "needs_extra",
    "verify_receipt",
]

# Imported on first use, so that `--help` and `verify_receipt` load no database code.
_MODULES = {
    "actions.decision": (
        "ActionDeniedError",
        "Compensation",
        "Decision",
        "DecisionStatus",
        "Replay",
    ),
    "actions.guard": ("guard",),
    "authoring": ("CheckedPolicy", "check_policy", "init_policy"),
    "compliance.proofs": ("ConsistencyProof", "InclusionProof", "LogEntry"),
    "compliance.receipt": ("Receipt", "verify_receipt"),
    "compliance.selection": ("ErasurePreview",),
    "compliance.verification": ("Problem", "Report"),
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
    "ingest.importing": ("ImportReport", "check_import"),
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
    "principal": ("Principal",),
    "recall.custody": ("Explanation", "Link"),
    "recall.stale": ("Stale",),
    "rulebook": ("PolicyInfo",),
    "session": ("Session",),
    "settings": ("check_settings",),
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
