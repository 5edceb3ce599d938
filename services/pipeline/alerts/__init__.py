"""The two jobs that decide alerts, and what keeps the store's alerts in step with them."""
