"""Home ranges: a model of how an animal keeps to one, and an autocorrelated kernel estimate of it."""
