import pytest

from memory_ledger import IntegrityError
from memory_ledger.audit import listing
from memory_ledger.store.transfer import freeze, thaw


def sql(ledger, statement):
    with ledger._tenant.data.write(ledger._tenant.id) as connection:
        connection.driver.execute(statement)


@pytest.mark.parametrize("bound", ["_MAX_ROWS", "_MAX_OPENED", "_MAX_SCOPES"])
def test_a_rare_filter_gives_short_pages_that_lose_and_repeat_nothing(ledger, monkeypatch, bound):
    for name, value in {"_ROWS_PER_FETCH": 4, "_RECORDS_PER_BATCH": 2, bound: 4}.items():
        monkeypatch.setattr(listing, name, value)
    made = [ledger.session(f"u{n}").record(f"Note {n % 9}", source="user") for n in range(20)]
    ledger.session("u0").pause(made[0].id)
    ledger.session("u9").pause(made[9].id)
    pages = [ledger.audit.memories(state="restricted")]
    while pages[-1].cursor:
        pages.append(ledger.audit.memories(state="restricted", cursor=pages[-1].cursor))
    assert len(pages) >= 5
    assert [memory.id for page in pages for memory in page.items] == [made[9].id, made[0].id]


def test_settled_candidates_are_not_opened_for_the_queue(ledger, monkeypatch):
    chat = ledger.session("alice")
    chat.remember("Oslo", key="city", source="user")
    waiting, *others = [chat.remember(c, key="city", source="external:web") for c in "ABCDE"]
    for other in others:
        chat.reject(other.id)
    monkeypatch.setattr(listing, "_MAX_OPENED", 1)
    page = ledger.audit.candidates(limit=1)
    assert ([each.memory.id for each in page.items], page.cursor) == ([waiting.id], None)


def test_a_forged_row_puts_no_memory_under_a_filter(ledger):
    ledger.session("alice").record("Hello", source="external:web")
    assert ledger.audit.memories(trust="external").items
    sql(ledger, "UPDATE audit_index SET term = 'trust:user' WHERE term = 'trust:external'")
    assert ledger.audit.memories(trust="user").items == ()
    assert [problem.code for problem in ledger.verify().problems] == ["changed_index"]


def test_a_failed_verification_is_known_to_another_worker_and_cannot_be_forged(ledger, open_ledger):
    ledger.session("alice").record("Hello", source="user")
    other = open_ledger()
    assert ledger.verify().ok
    sql(ledger, "UPDATE entries SET signature = body")
    report = ledger.verify()
    assert not report.ok
    assert other.audit.last_verification().report == report
    sql(ledger, "UPDATE verifications SET sealed = (SELECT max(body) FROM entries)")
    with pytest.raises(IntegrityError):
        other.audit.last_verification()
    ledger._tenant.has_written = False


def test_a_store_that_cannot_be_written_is_still_verified(ledger, open_ledger):
    ledger.session("alice").record("Hello", source="user")
    assert open_ledger(recovering=True).verify().ok
    freeze(ledger._tenant.data, "elsewhere")
    assert ledger.verify().ok
    thaw(ledger._tenant.data)
    assert ledger.audit.last_verification() is None
