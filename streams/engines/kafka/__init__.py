"""The engine for a Kafka cluster. Faust moves batches and balances partitions; the store holds all state."""
