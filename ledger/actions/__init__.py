"""The gate in front of sensitive actions."""
