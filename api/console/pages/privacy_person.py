"""One person: their standing, what an erasure would reach, and what an officer can do for them."""

from functools import partial

from fastapi import Response

from memory_ledger import ConflictError, DeniedError, InvalidInputError

from ..visit import Pages, Visit

pages = Pages()
_PERSON, _RECEIPTS = "/console/privacy/person", "/console/privacy/receipts"
_GROUNDS = ("gdpr-17", "pipl-47", "account-closed", "unspecified")
"""A ground stays readable for ever, so the form has no free text that could hold a name."""


@pages.get(_PERSON)
def person(visit: Visit) -> Response:
    return _person_page(visit)


def _person_page(visit: Visit, status: int = 200, refusal: str | None = None) -> Response:
    ledger, subject = visit.ledger, visit.need("subject")
    standing = ledger.standing(subject=subject, principal=visit.principal)
    lines = visit.params.get("names", "").splitlines()
    names = [line.strip() for line in lines if line.strip()]
    look = partial(ledger.preview_erase, subject=subject, principal=visit.principal)
    preview = search_error = None
    if names:
        try:
            preview = look(names=names)
        except (DeniedError, InvalidInputError) as error:
            search_error = error
    register = visit.if_allowed(lambda: ledger.requests(principal=visit.principal)) or []
    return visit.render(
        "privacy/person.html",
        status,
        subject=subject,
        standing=standing,
        preview=preview or visit.if_allowed(look),
        names=names,
        search_error=search_error,
        requests=[each for each in register if each.subject == subject],
        grounds=[(name, visit.t(f"privacy.grounds.{name}")) for name in _GROUNDS],
        refusal=refusal,
    )


def _back(visit: Visit, notice: str) -> Response:
    return visit.redirect(visit.link(_PERSON, subject=visit.need("subject")), notice)


@pages.post(f"{_PERSON}/export")
def export(visit: Visit) -> Response:
    found = visit.ledger.export(
        subject=visit.need("subject"),
        reference=visit.params.get("reference"),
        principal=visit.principal,
    )
    name = f"export-{found.exported_at:%Y%m%d-%H%M%S}"
    if visit.params.get("format") == "json":
        return visit.download(found.to_json(), f"{name}.json", "application/json")
    page = found.to_html(language=visit.params.get("language", visit.language))
    return visit.download(page, f"{name}.html", "text/html")


@pages.post(f"{_PERSON}/hold")
def hold(visit: Visit) -> Response:
    subject, reason = visit.need("subject"), visit.need("reason")
    visit.ledger.hold(subject=subject, reason=reason, principal=visit.principal)
    return _back(visit, "privacy.done.held")


@pages.post(f"{_PERSON}/release")
def release(visit: Visit) -> Response:
    if "understood" not in visit.params:
        raise InvalidInputError(visit.t("privacy.unacknowledged"))
    target = visit.link(_PERSON, subject=visit.need("subject"))
    receipts = visit.ledger.release(visit.need("hold"), principal=visit.principal)
    if receipts:
        target = f"{_RECEIPTS}/{receipts[0].id}" if len(receipts) == 1 else _RECEIPTS
    return visit.redirect(target, "privacy.done.released")


@pages.post(f"{_PERSON}/restrict")
def restrict(visit: Visit) -> Response:
    visit.ledger.restrict(
        subject=visit.need("subject"),
        reason=visit.need("reason"),
        reference=visit.params.get("reference"),
        principal=visit.principal,
    )
    return _back(visit, "privacy.done.restricted")


@pages.post(f"{_PERSON}/lift")
def lift(visit: Visit) -> Response:
    visit.ledger.resume(subject=visit.need("subject"), principal=visit.principal)
    return _back(visit, "privacy.done.lifted")


@pages.post(f"{_PERSON}/withdraw-consent")
def withdraw_consent(visit: Visit) -> Response:
    subject, purpose = visit.need("subject"), visit.params.get("purpose")
    visit.ledger.withdraw_consent(subject=subject, purpose=purpose, principal=visit.principal)
    return _back(visit, "privacy.done.withdrawn")


@pages.post(f"{_PERSON}/give-consent")
def give_consent(visit: Visit) -> Response:
    subject, purpose = visit.need("subject"), visit.params.get("purpose")
    visit.ledger.give_consent(subject=subject, purpose=purpose, principal=visit.principal)
    return _back(visit, "privacy.done.given")


@pages.post(f"{_PERSON}/erase")
def erase(visit: Visit) -> Response:
    subject, digest = visit.need("subject"), visit.need("expect")
    if visit.params.get("confirmation") != subject:
        return _person_page(visit, 422, visit.t("privacy.refused.mistyped"))
    try:
        receipt = visit.ledger.erase(
            subject=subject,
            reason=visit.need("reason"),
            reference=visit.params.get("reference"),
            expect=digest,
            principal=visit.principal,
        )
    except ConflictError as error:
        return _person_page(visit, 409, visit.t(f"privacy.refused.{error.code}", str(error)))
    return visit.redirect(f"{_RECEIPTS}/{receipt.id}", "privacy.done.erased")
