"""MCP clients on the official SDK."""
