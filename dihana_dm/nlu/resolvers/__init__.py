"""Resolution of mentioned values in the context of the conversation."""
