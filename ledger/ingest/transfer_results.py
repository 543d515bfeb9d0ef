"""What an export reports. It loads no database code, so that a client gets the very same type."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class ExportReport:
    format: str
    memories: int
    withheld: int
    """Those that the caller may not read, or whose subject is restricted or awaits erasure."""
    left_out: int
    """Those that Markdown does not hold: it has only the active facts, events and summaries."""
    log_size: int
    """The export shows the ledger as it stood with this many entries."""
