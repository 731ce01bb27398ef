"""The PostgreSQL store, under its own import name."""
