import pytest

from memory_ledger import DeniedError, NotFoundError, Principal

READER = {"roles": ["auditor", "content_reader"], "clearance": "secret"}


@pytest.mark.parametrize(
    ("written", "rights", "error"),
    [
        ({}, {"roles": ["auditor"]}, DeniedError),
        ({}, {"roles": ["application"]}, DeniedError),
        ({}, {"users": ["bob"]}, NotFoundError),
        ({"sensitivity": "secret"}, {"clearance": "internal"}, NotFoundError),
        ({"applies_to": "group"}, {"groups": ["sales"]}, NotFoundError),
    ],
)
def test_content_needs_every_right_even_with_a_cursor(ledger, written, rights, error):
    id = ledger.session("ann", group="legal").remember("Likes tea", **written).id
    evidence, principal = ledger.evidence, Principal("outsider", **READER | rights)
    with pytest.raises(error):
        evidence.disclose(id, principal=principal)
    with pytest.raises(error):
        evidence.export_page(cursor=f"{ledger.size}.0.0", disclose=[id], principal=principal)
    assert evidence.disclose(id, principal=Principal("reader", **READER)).id == id


def test_restricted_memory_needs_the_right_to_what_is_retained(ledger):
    id = ledger.session("alice").remember("Likes tea").id
    ledger.restrict(subject="alice")
    with pytest.raises(NotFoundError):
        ledger.evidence.disclose(id, principal=Principal("a", roles=["auditor", "reviewer"]))
    assert ledger.evidence.disclose(id, principal=Principal("b", **READER)).id == id
