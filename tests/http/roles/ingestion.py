SAID = [{"role": "assistant", "content": "Lovely weather"}]

TABLE = {
    "POST /v1/ingest": ("agent application", 200, 200, lambda s: s.body(messages=SAID)),
    "POST /v1/extract": ("agent application", 200, 200, lambda s: s.body()),
    "POST /v1/consolidate": ("application reviewer", 200, 200, lambda s: s.body()),
}
