from ..operation import Routes

routes = Routes("Privacy")
