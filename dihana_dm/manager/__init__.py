"""The public entry points, `DialogManager` and `Conversation`."""
