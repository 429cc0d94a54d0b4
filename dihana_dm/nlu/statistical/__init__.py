"""An NLU that learns from logged turns. Parsing needs only numpy; `training` also needs scipy."""
