"""The movement, behaviour, pattern and alert models. Arrays in, arrays out; no I/O."""
