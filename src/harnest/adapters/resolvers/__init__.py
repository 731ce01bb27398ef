"""uv and pip-tools, which read and write the same pins."""
