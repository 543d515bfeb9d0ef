from ..operation import Routes

routes = Routes("Upkeep")
