"""What the patterns job finds, and what is told about it."""
