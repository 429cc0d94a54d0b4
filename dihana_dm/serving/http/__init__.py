"""The implementation of the HTTP service, which `serving.app.create_app` assembles."""
