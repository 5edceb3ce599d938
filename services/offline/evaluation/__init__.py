"""What `ethostream classifier` says of a herd's classifier."""
