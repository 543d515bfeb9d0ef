"""The ledger behind the memory interfaces of agent frameworks. Each needs its extra."""
