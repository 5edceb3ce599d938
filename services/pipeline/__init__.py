"""One module a stage, joining a model to its streams."""
