"""The verified, cached state of one tenant: its log tip, its chains, and views of them."""
