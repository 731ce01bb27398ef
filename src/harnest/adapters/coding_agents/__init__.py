"""The agents that build and judge for `harness`."""
