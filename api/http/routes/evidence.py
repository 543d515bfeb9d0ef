from ..operation import Routes

routes = Routes("Evidence")
