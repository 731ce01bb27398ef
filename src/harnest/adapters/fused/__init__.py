"""A Fused Engine over HTTP."""
