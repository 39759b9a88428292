"""The HTTP API and web page, and the worker processes that answer for them."""
