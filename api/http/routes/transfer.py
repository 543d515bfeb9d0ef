from ..operation import Routes

routes = Routes("Import and export")
