"""Studio's local web server."""
