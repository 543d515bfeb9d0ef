import pytest

from tests.console.conftest import MARKUP

QUEUE, SOURCE = "/console/review", "/console/review/source"


def dispute(chat, key="city", source="external:web", tail=""):
    rival = chat.remember(f"Oslo{tail}", key=key, source="user")
    page = chat.record(f"She moved to Paris{tail}", source=source)
    return rival, page, chat.remember(f"Paris{tail}", key=key, derived_from=[page.id])


def state(ledger, memory):
    return ledger.audit.memory(memory.id).memory.state


def test_a_reviewer_approves_rejects_and_revokes_a_source_in_a_browser(ledger, browse):
    ann, bob = ledger.session("ann"), ledger.session("bob")
    _, planted, rejected = dispute(bob, source="external:spam")
    _, _, approved = dispute(ann)
    page = browse("reviewer", path=QUEUE)
    case = page.locator(".case", has_text="· ann ·")
    assert all(text in case.inner_text() for text in ("Oslo", "She moved to Paris", "higher trust"))
    case.get_by_role("button", name="Approve").click()
    page.get_by_text("The candidate was approved").wait_for()
    page.get_by_role("button", name="Reject").press("Enter")
    page.get_by_text("Nothing awaits review").wait_for()
    assert (ann.lookup("city").id, ann.lookup("city").trust) == (approved.id, "external")
    assert (bob.lookup("city").text, state(ledger, rejected)) == ("Oslo", "revoked")

    page.get_by_role("link", name="Revoke a source").click()
    page.get_by_label("Source", exact=True).fill("external:spam")
    page.get_by_role("button", name="See what it touched").click()
    page.get_by_label("Reason").fill("It is spam")
    assert state(ledger, planted) == "active"
    page.get_by_role("button", name="Revoke 2 memories").click()
    page.get_by_text("2 memories were revoked").wait_for()
    assert (state(ledger, planted), state(ledger, approved)) == ("revoked", "active")


def test_a_source_that_wrote_more_since_the_preview_is_not_revoked(ledger, sign_in):
    chat = ledger.session("ann")
    first = chat.record("First", source="external:web")
    desk = sign_in("reviewer")
    preview = desk.post(SOURCE, source="external:web", poisoned="1")
    chat.record("Second", source="external:web")
    again = desk.submit(preview, f"{SOURCE}/revoke", reason="Hacked")
    assert (again.status, "Second" in again.text) == (409, True)
    assert desk.post(f"{SOURCE}/revoke", source="external:web", reason="Unseen").status == 422
    assert state(ledger, first) == "active"
    assert "2 memories were revoked" in desk.submit(again, f"{SOURCE}/revoke", reason="Hacked").text
    assert ledger.audit.memory(first.id).memory.poisoned
    assert "Hacked" in desk.get(f"/console/memories/{first.id}").text


def test_a_candidate_that_someone_else_settled_says_so(ledger, sign_in):
    *_, candidate = dispute(ledger.session("ann"))
    desk = sign_in("reviewer")
    queue = desk.get(QUEUE)
    ledger.audit.reject(candidate.id)
    late = desk.submit(queue, f"{QUEUE}/{candidate.id}/approve")
    assert (late.status, "does not await review" in late.text) == (409, True)


@pytest.fixture
def marked(ledger):
    chat = ledger.session(f"user{MARKUP}")
    return dispute(chat, f"key{MARKUP}", f"external:{MARKUP}", MARKUP)[2]


@pytest.mark.parametrize("language", ["en", "zh"])
def test_markup_shows_as_text(marked, sign_in, language):
    desk = sign_in(language=language)
    preview = desk.post(SOURCE, source=f"external:{MARKUP}")
    for page in (desk.get(QUEUE), desk.get(f"{QUEUE}/{marked.id}"), preview):
        for start in ("user", "key", "external:", "Paris"):
            assert start + MARKUP[:40] in page.text


def test_an_auditor_with_no_grant_sees_no_content_and_decides_nothing(ledger, marked, sign_in):
    auditor = sign_in("auditor")
    refused = auditor.post(f"{QUEUE}/{marked.id}/approve")
    for page in (auditor.get(QUEUE), auditor.get(f"{QUEUE}/{marked.id}"), refused):
        assert f"/console/memories/{marked.id}" in page.links
        assert "onerror" not in page.html
    assert (refused.status, state(ledger, marked)) == (403, "candidate")
    assert auditor.post(SOURCE, source="external:web").status == 403


def test_a_rival_that_came_after_the_page_is_not_replaced_unseen(ledger, sign_in):
    chat = ledger.session("ann")
    *_, candidate = dispute(chat)
    desk, approve = sign_in("reviewer"), f"{QUEUE}/{candidate.id}/approve"
    queue = desk.get(QUEUE)
    chat.remember("Rome", key="city", source="user")
    again = desk.submit(queue, approve)
    assert (again.status, "Rome" in again.text, chat.lookup("city").text) == (409, True, "Rome")
    assert "was approved" in desk.submit(again, approve).text


def test_a_candidate_that_the_queue_cuts_short_is_approved_on_its_own_page(ledger, sign_in):
    *_, candidate = dispute(ledger.session("ann"), tail=" and so on" * 70 + " THE END")
    desk, own = sign_in("reviewer"), f"{QUEUE}/{candidate.id}"
    queue, page = desk.get(QUEUE), desk.get(own)
    assert (own in queue.links, "THE END" in queue.text) == (True, False)
    assert not queue.all("form", action=f"{own}/approve")
    assert "THE END" in page.text
    assert "was approved" in desk.submit(page, f"{own}/approve").text


def test_a_form_that_is_sent_twice_gets_the_same_answer(ledger, sign_in):
    first, second = (dispute(ledger.session(name))[2] for name in ("ann", "bob"))
    desk = sign_in("reviewer")
    queue = desk.get(QUEUE)
    for memory, verb, told in ((first, "approve", "was approved"), (second, "reject", "rejected")):
        for _ in range(2):
            assert told in desk.submit(queue, f"{QUEUE}/{memory.id}/{verb}").text
    preview = desk.post(SOURCE, source="external:web")
    for _ in range(2):
        page = desk.submit(preview, f"{SOURCE}/revoke", reason="Hacked")
        assert (page.status, "memories were revoked" in page.text) == (200, True)
