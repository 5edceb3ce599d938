"""Turns the tables that people have into records."""
