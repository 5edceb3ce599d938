"""The two ways to move messages between lanes: a queue in the store, or Kafka."""
