"""The turn pipeline, and the model, state and decision that it works on."""
