"""Live calls: forms, responses, custom actions and their confirmation."""
