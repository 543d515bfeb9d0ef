"""Alembic scripts: one history for the data store and one for the key store."""
