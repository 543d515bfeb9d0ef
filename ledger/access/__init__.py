"""Who may call: roles, registered principals, API keys and signed writes."""
