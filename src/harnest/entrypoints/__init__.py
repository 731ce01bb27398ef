"""The ways in: command line, agent process, server, Studio and pytest."""
