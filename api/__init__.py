"""The ways in. Each uses only what `memory_ledger` exports."""
