"""Kernel ridge classification that picks its own penalty and calibrates itself."""
