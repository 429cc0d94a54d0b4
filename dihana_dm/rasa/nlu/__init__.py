"""Intents and entities, learned from the examples of a project."""
