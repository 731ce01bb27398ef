"""The syntaxes behind `harnest.domain.documents`: each turns text into plain data and knows its lines."""
