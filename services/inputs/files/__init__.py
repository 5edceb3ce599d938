"""Reads users' files of tables and zones, and turns the tables into records."""
