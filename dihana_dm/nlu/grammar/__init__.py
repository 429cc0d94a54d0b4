"""The NLU that matches SRGS grammars."""
