"""What runs: the pipeline, its inputs and results, the server and the command line. `.importlinter` has the layers."""
