"""Erasure, receipts and verification."""
