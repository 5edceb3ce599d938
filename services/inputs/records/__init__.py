"""Turns what devices and other programs send into records, and stores them before anyone is answered."""
