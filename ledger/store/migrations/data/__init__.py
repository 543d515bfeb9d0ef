"""Revisions of the data store."""
