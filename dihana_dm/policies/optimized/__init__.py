"""The policy that `optimize` returns: a risk model and a planner before an imitation policy."""
