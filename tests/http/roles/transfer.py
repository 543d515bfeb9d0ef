TABLE = {
    "POST /v1/exports": ("application privacy_officer", 200, 200, lambda s: {"user": s.chat.user}),
}
