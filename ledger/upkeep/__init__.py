"""What an operator does to a whole store: backups, root keys and health checks."""
