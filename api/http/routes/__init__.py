"""The routes under /v1. Each names a verb of the library, which checks the caller's rights."""

from . import (
    administration,
    audit,
    decisions,
    evidence,
    ingestion,
    log,
    memories,
    privacy,
    recall,
    review,
    tasks,
    transfer,
    upkeep,
)

OPERATIONS = [
    operation
    for module in (
        memories,
        recall,
        ingestion,
        tasks,
        transfer,
        review,
        decisions,
        administration,
        privacy,
        log,
        audit,
        evidence,
    )
    for operation in module.routes.operations
]
OPERATOR_OPERATIONS = upkeep.routes.operations
