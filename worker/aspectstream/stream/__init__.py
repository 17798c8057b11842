"""The Kafka worker, and the Redis ledger that makes each review count once."""
