"""Task state, the tree of attempts, and lossless compaction."""
