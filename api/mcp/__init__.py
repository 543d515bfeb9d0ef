"""The MCP server. The host says whose memory it is, and the model gets an agent's rights to it."""

from ..extras import needs_extra
from .seats import Backend, Embedded, Remote, Scene, Seats

with needs_extra("mcp"):
    from .http import serve_http
    from .server import serve_stdio

__all__ = ["Backend", "Embedded", "Remote", "Scene", "Seats", "serve_http", "serve_stdio"]
