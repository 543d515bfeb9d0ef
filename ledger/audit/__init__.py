"""Who read what, and the questions that an auditor asks."""
