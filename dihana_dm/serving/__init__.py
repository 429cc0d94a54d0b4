"""Interfaces for live calls. Each module needs its own extra, so none is imported here.

- `app.create_app`: the HTTP service (extra `serve`, and `redis` for a shared store)
- `pipecat.DialogProcessor`: a Pipecat frame processor (extra `pipecat`)
- `livekit.DialogAgent`: a LiveKit agent (extra `livekit`)
"""
