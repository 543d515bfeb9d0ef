"""Sealing, the key store and the root key."""
