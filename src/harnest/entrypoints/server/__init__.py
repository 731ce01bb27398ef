"""The agent server: HTTP, server-sent events and WebSockets over the conversation service."""
