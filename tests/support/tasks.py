"""For tests of background work."""

EVERY_SECOND = "* * * * * *"
"""Authors have five fields; the queue takes a sixth, which spares tests a minute's wait."""
