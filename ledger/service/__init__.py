"""What stateless workers share outside the log: open transactions and idempotency notes."""
