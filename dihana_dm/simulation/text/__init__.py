"""Simulated callers who type, with goals and wordings from held-out dialogs."""
