"""The long-running service: its duties, logs and metrics."""
