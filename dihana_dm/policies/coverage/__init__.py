"""Coverage classifiers, which score the situations that do not occur in training."""
