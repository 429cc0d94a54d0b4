"""Natural language understanding: from recognised words to scored hypotheses."""
