"""Dialog state tracking: how a user turn and an answer change the situation."""
