from ..operation import Routes

routes = Routes("Ingestion")
