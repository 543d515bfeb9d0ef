"""Bringing outside data into the ledger."""
