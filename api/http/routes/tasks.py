from ..operation import Routes

routes = Routes("Tasks")
