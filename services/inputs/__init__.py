"""What comes in: files, webhooks, and the records that both become."""
