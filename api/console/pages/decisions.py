from fastapi import Response

from ..visit import Pages, Visit

pages = Pages()


@pages.get("/console/decisions")
def index(visit: Visit) -> Response:
    return visit.render("base.html")
