TABLE = {
    "POST /v1/evidence/bundle": ("auditor", 200, 200, lambda s: {}),
    # It takes two roles: one to export evidence, and one to read.
    "POST /v1/evidence/disclosure": ("", 200, 404, lambda s: {"id": s.fact}),
    # This server has no witnesses, which only one who has the right is told.
    "POST /v1/evidence/cosign": ("auditor admin", 422, 422, lambda s: {}),
}
