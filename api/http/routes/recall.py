from ..operation import Routes

routes = Routes("Recall")
