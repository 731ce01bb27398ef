"""Background work: `@task` and `@cron`, over a durable queue."""
