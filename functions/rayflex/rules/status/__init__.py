"""Conditions, alerts, and telling others of them."""
