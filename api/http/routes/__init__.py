"""The routes under /v1. Each names a verb of the library, which checks the caller's rights."""

from . import administration, audit, decisions, memories, review

OPERATIONS = [
    operation
    for module in (memories, review, decisions, administration, audit)
    for operation in module.routes.operations
]
