"""Natural language generation: from an answer to its text."""
