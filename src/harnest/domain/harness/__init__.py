"""Build a feature from a spec, and have it judged by an agent that never sees the source."""
