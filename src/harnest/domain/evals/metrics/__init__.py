"""The ways to score a conversation."""
