"""Sessions and responses: who may run a turn when, and what is kept of it."""
