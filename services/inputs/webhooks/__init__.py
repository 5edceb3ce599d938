"""Translators from makers' and networks' messages to our own JSON."""
