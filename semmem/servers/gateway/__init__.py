"""The gateway: other MCP servers' tools beside semmem's own, with large results digested."""
