"""What a project folder may hold: formats, discovery, diagnostics, scaffolds and safe edits."""
