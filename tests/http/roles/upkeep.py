"""The routes that no tenant's role may call, with a body that each would accept."""

OPERATOR_ROUTES = {
    "POST /v1/operator/backups": {},
    "POST /v1/operator/restore": {"backup": "20260301T090000Z-0a1b2c3d", "reason": "drill"},
    "POST /v1/operator/accept-restore": {"reason": "drill"},
    "POST /v1/operator/rotate": {},
    "POST /v1/operator/retire": {},
    "GET /v1/operator/doctor": None,
}
