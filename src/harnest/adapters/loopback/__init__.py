"""This machine's own network."""
