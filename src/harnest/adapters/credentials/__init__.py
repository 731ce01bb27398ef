"""Runtime credentials in owner-only files."""
