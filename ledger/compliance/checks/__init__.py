"""The parts of `verify`: one for the log, and one for each group of tables."""
