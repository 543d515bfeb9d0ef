"""Embeddings: sealed vectors with exact search, and the pgvector index."""
