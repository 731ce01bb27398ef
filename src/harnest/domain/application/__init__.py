"""Loading authored code into one application, and starting and stopping it."""
