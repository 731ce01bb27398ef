"""The agent process, which runs one application: for the tool, an artifact or an executable."""
