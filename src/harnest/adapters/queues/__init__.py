"""The durable queue, on DBOS."""
