"""Entries, the Merkle tree, checkpoints and proofs. Pure: no I/O."""
