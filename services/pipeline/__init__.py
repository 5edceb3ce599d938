"""One module a stage or job, which joins a model to its streams and declares it. `topology` chains them."""
