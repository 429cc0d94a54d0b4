"""The application's data: the backend protocol and the read-only query stage."""
