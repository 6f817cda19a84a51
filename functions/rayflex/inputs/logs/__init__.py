"""Logs and long messages: which line tells why something failed."""
