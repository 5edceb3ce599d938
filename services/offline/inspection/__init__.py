"""`ethostream inspect`: says how files are understood, without running anything on them."""
