"""Estimates where an animal was, from noisy fixes."""
