"""Measurements. Each module is a script, and the tests run a small form of it."""
