"""Build with AI: source proposals that a person reviews."""
