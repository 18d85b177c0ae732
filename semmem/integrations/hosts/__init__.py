"""Coding agents and chat apps: their settings, and the events that they send to a hook."""
