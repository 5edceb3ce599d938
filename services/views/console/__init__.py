"""The web console: the files that a browser runs, and where its map comes from."""
