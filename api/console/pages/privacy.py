"""The privacy officer's section: the register of requests, people, and receipts."""

from ..visit import Pages
from . import privacy_person, privacy_receipts, privacy_register

pages = Pages(
    privacy_register.pages.routes | privacy_person.pages.routes | privacy_receipts.pages.routes
)
