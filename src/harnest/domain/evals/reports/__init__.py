"""A result, rendered for terminals, CI systems and browsers."""
