"""Dialog tests: scripted calls through the whole pipeline, with expectations for each turn."""
