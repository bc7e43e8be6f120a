"""Drives the real client against a mock API."""
