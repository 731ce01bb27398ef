"""Rules and use cases. Nothing here opens a file, socket or process: it asks a port."""
