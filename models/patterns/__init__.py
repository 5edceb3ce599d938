"""Finds stays, and the sequences of stays that a population shares, after Wang et al. 2016."""
