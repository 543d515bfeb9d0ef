"""Admission, conflicts, lineage and cascade: pure decisions over loaded records."""
