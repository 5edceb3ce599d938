"""Rows, records and messages, and the contracts of stages and jobs. No I/O."""
