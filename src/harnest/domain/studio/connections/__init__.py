"""MCP connections: HTTP endpoints and Fused servers, reviewed before they are applied."""
