from ..operation import Routes

routes = Routes("Audit queries")
