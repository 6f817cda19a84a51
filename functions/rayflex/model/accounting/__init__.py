"""Whose work a machine holds, and where money and time went."""
