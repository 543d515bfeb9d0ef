"""One module for each entry of the navigation."""

from . import decisions, log, memories, overview, privacy, review

ROUTES = {
    route: handler
    for module in (overview, memories, decisions, review, privacy, log)
    for route, handler in module.pages.routes.items()
}
