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
    from .audit.queries import Audit
    from .audit.results import (
        ArgumentTrace,
        AuditDetail,
        AuditEvent,
        AuditMemory,
        AuditPage,
        AuditRead,
        DecisionCount,
        Impact,
        Justification,
        Lineage,
        Verification,
    )
    from .authoring import CheckedPolicy, check_policy, init_policy
    from .compliance.receipt import Receipt, verify_receipt
    from .compliance.results import (
        ErasurePreview,
        ExportedDecision,
        ExportedMemory,
        Hold,
        PrivacyRequest,
        Purpose,
        Recipient,
        RequestKind,
        Standing,
        SubjectExport,
    )
    from .errors import (
        ConflictError,
        DeniedError,
        IntegrityError,
        InvalidInputError,
        LedgerError,
        NotFoundError,
        UnavailableError,
    )
    from .evidence.bundle import BundleReport, verify_bundle
    from .evidence.disclosure import DisclosedRecord, Disclosure, verify_disclosure
    from .evidence.verbs import Evidence
    from .evidence.witnesses import Witness, Witnesses
    from .extras import needs_extra
    from .ingest.importing import check_import
    from .ingest.llm import LlmExtractor
    from .ingest.results import Consolidation, Ingestion, Proposal, Skipped
    from .ingest.transfer_results import ExportReport
    from .keys.root import RootKey
    from .keys.vault import VaultRootKey
    from .ledger import Ledger
    from .model import (
        Context,
        Hit,
        Isolation,
        Kind,
        Memory,
        Reason,
        Rule,
        Scope,
        Sensitivity,
        State,
        Topic,
        Trust,
        Verdict,
    )
    from .models.endpoint import Endpoint
    from .models.onnx import OnnxEmbedder, OnnxReranker
    from .models.remote import RemoteEmbedder, RemoteReranker
    from .moving import MovedTenant, migrate
    from .opa import OpaServer
    from .principal import Principal
    from .recall.budget import count_tokens
    from .results import (
        ConsistencyProof,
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
    from .tasks.results import (
        Attempt,
        AttemptKind,
        Compaction,
        Effect,
        Resumption,
        Step,
        StepStatus,
        Task,
        TaskException,
        TaskStatus,
    )
    from .tasks.verbs import Tasks
    from .transaction import Transaction
    from .upkeep.backups import backup, restore
    from .upkeep.doctor import doctor
    from .upkeep.results import Backup, Finding, Restoration, Rotation
    from .upkeep.rotation import retire_root_key, rotate_root_key
    from .upkeep.stores import list_tenants

__all__ = [
    "ActionDeniedError",
    "ArgumentTrace",
    "AsyncLedger",
    "AsyncSession",
    "AsyncTransaction",
    "Attempt",
    "AttemptKind",
    "Audit",
    "AuditDetail",
    "AuditEvent",
    "AuditMemory",
    "AuditPage",
    "AuditRead",
    "Backup",
    "BundleReport",
    "CheckedPolicy",
    "Compaction",
    "Compensation",
    "Compensator",
    "ConflictError",
    "ConsistencyProof",
    "Consolidation",
    "Context",
    "Decision",
    "DecisionCount",
    "DecisionStatus",
    "DeniedError",
    "DisclosedRecord",
    "Disclosure",
    "Effect",
    "Endpoint",
    "ErasurePreview",
    "Evidence",
    "Explanation",
    "ExportReport",
    "ExportedDecision",
    "ExportedMemory",
    "Finding",
    "Hit",
    "Hold",
    "Impact",
    "ImportReport",
    "InclusionProof",
    "Ingestion",
    "IntegrityError",
    "InvalidInputError",
    "Isolation",
    "Justification",
    "Kind",
    "Ledger",
    "LedgerError",
    "Lineage",
    "Link",
    "LlmExtractor",
    "LogEntry",
    "Memory",
    "MovedTenant",
    "NotFoundError",
    "OnnxEmbedder",
    "OnnxReranker",
    "OpaServer",
    "Page",
    "PolicyInfo",
    "Principal",
    "PrivacyRequest",
    "Problem",
    "Proposal",
    "Purpose",
    "Reason",
    "Receipt",
    "Recipient",
    "Registration",
    "RemoteEmbedder",
    "RemoteLedger",
    "RemoteReranker",
    "RemoteSession",
    "RemoteTransaction",
    "Replay",
    "Report",
    "RequestKind",
    "Restoration",
    "Restore",
    "Resumption",
    "RootKey",
    "Rotation",
    "Rule",
    "Scope",
    "Sensitivity",
    "Session",
    "Skipped",
    "Stale",
    "Standing",
    "State",
    "Step",
    "StepStatus",
    "SubjectExport",
    "Task",
    "TaskException",
    "TaskStatus",
    "Tasks",
    "Topic",
    "Transaction",
    "Trust",
    "UnavailableError",
    "VaultRootKey",
    "Verdict",
    "Verification",
    "Witness",
    "Witnesses",
    "backup",
    "check_arguments",
    "check_import",
    "check_policy",
    "check_principal",
    "check_settings",
    "connect",
    "connect_async",
    "count_tokens",
    "doctor",
    "grants",
    "guard",
    "idempotency_key",
    "init_policy",
    "list_tenants",
    "migrate",
    "needs_extra",
    "public_key_of",
    "restore",
    "retire_root_key",
    "rotate_root_key",
    "sign_write",
    "tenant_of_key",
    "verify_bundle",
    "verify_disclosure",
    "verify_receipt",
]

# Imported on first use, so that `--help` and `verify_receipt` load no database code.
_MODULES = {
    "access.api_key": ("tenant_of_key",),
    "access.rights": ("check_principal",),
    "access.signing": ("public_key_of", "sign_write"),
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
    "audit.queries": ("Audit",),
    "audit.results": (
        "ArgumentTrace",
        "AuditDetail",
        "AuditEvent",
        "AuditMemory",
        "AuditPage",
        "AuditRead",
        "DecisionCount",
        "Impact",
        "Justification",
        "Lineage",
        "Verification",
    ),
    "authoring": ("CheckedPolicy", "check_policy", "init_policy"),
    "compliance.receipt": ("Receipt", "verify_receipt"),
    "compliance.results": (
        "ErasurePreview",
        "ExportedDecision",
        "ExportedMemory",
        "Hold",
        "PrivacyRequest",
        "Purpose",
        "Recipient",
        "RequestKind",
        "Standing",
        "SubjectExport",
    ),
    "errors": (
        "ConflictError",
        "DeniedError",
        "IntegrityError",
        "InvalidInputError",
        "LedgerError",
        "NotFoundError",
        "UnavailableError",
    ),
    "evidence.bundle": ("BundleReport", "verify_bundle"),
    "evidence.disclosure": ("DisclosedRecord", "Disclosure", "verify_disclosure"),
    "evidence.verbs": ("Evidence",),
    "evidence.witnesses": ("Witness", "Witnesses"),
    "extras": ("needs_extra",),
    "ingest.importing": ("check_import",),
    "ingest.llm": ("LlmExtractor",),
    "ingest.results": ("Consolidation", "Ingestion", "Proposal", "Skipped"),
    "ingest.transfer_results": ("ExportReport",),
    "keys.root": ("RootKey",),
    "keys.vault": ("VaultRootKey",),
    "ledger": ("Ledger",),
    "model": (
        "Context",
        "Hit",
        "Isolation",
        "Kind",
        "Memory",
        "Reason",
        "Rule",
        "Scope",
        "Sensitivity",
        "State",
        "Topic",
        "Trust",
        "Verdict",
    ),
    "models.endpoint": ("Endpoint",),
    "models.onnx": ("OnnxEmbedder", "OnnxReranker"),
    "models.remote": ("RemoteEmbedder", "RemoteReranker"),
    "moving": ("MovedTenant", "migrate"),
    "opa": ("OpaServer",),
    "principal": ("Principal",),
    "recall.budget": ("count_tokens",),
    "results": (
        "ConsistencyProof",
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
    "service.request": ("idempotency_key",),
    "session": ("Session",),
    "settings": ("check_settings",),
    "store.privileges": ("grants",),
    "tasks.results": (
        "Attempt",
        "AttemptKind",
        "Compaction",
        "Effect",
        "Resumption",
        "Step",
        "StepStatus",
        "Task",
        "TaskException",
        "TaskStatus",
    ),
    "tasks.verbs": ("Tasks",),
    "transaction": ("Transaction",),
    "upkeep.backups": ("backup", "restore"),
    "upkeep.doctor": ("doctor",),
    "upkeep.results": ("Backup", "Finding", "Restoration", "Rotation"),
    "upkeep.rotation": ("retire_root_key", "rotate_root_key"),
    "upkeep.stores": ("list_tenants",),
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
