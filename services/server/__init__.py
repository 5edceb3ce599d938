"""The long-running service: its periodic tasks, workers, retention and metrics."""
