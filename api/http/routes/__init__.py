"""The routes under /v1. Each names a verb of the library, which checks the caller's rights."""

from . import administration, audit, decisions, evidence, memories, privacy, queries, review, upkeep

OPERATIONS = [
    operation
    for module in (
        memories,
        review,
        decisions,
        administration,
        privacy,
        audit,
        queries,
        evidence,
    )
    for operation in module.routes.operations
]
OPERATOR_OPERATIONS = upkeep.routes.operations
