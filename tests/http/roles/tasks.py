READERS = "agent application reviewer privacy_officer"
WRITERS = "agent application"
TALK = [{"role": "user", "content": "Zanzibar"}]


def task(scene, **fields):
    return scene.body(id=scene.chat.tasks.start("Zanzibar").id, **fields)


def tried(scene, **fields):
    body = task(scene, **fields)
    scene.chat.tasks.act(body["id"], "Zanzibar")
    return body


def summary(scene):
    made = scene.chat.tasks.summarize(tried(scene)["id"], "Zanzibar")
    return scene.body(summary_id=made.id, passed=True)


def compaction(scene):
    return scene.body(id=scene.chat.compact(TALK, summary="Zanzibar").id)


TABLE = {
    "POST /v1/tasks": (WRITERS, 200, 200, lambda s: s.body(goal="Travel")),
    "POST /v1/tasks/get": (READERS, 200, 404, task),
    "POST /v1/tasks/list": (READERS, 200, 200, lambda s: task(s) and s.body()),
    "POST /v1/tasks/update": (WRITERS, 200, 404, lambda s: task(s, version=1)),
    "POST /v1/tasks/resume": (READERS, 200, 200, lambda s: task(s) and s.body(query="Carry on")),
    "POST /v1/tasks/act": (WRITERS, 200, 404, lambda s: task(s, text="Looked")),
    "POST /v1/tasks/observe": (WRITERS, 200, 404, lambda s: task(s, text="Sun", source="agent")),
    "POST /v1/tasks/summarize": (WRITERS, 200, 404, lambda s: tried(s, text="Looked")),
    "POST /v1/tasks/check": ("application reviewer", 200, 404, summary),
    "POST /v1/tasks/back": (WRITERS, 200, 404, lambda s: task(s, reason="Too far")),
    "POST /v1/tasks/attempts": (READERS, 200, 404, tried),
    "POST /v1/compact": (WRITERS, 200, 200, lambda s: s.body(messages=TALK, summary="A place")),
    "POST /v1/expand": (READERS, 200, 404, compaction),
}
