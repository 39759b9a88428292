"""Pipelines, their stages, the command line and the server."""
