"""Studio: the workspace, its sources, recoverable deletion, jobs, AI proposals and MCP connections."""
