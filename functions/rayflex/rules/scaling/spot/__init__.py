"""Spot at on-demand reliability: spreading, spares, and moving work to where it costs less."""
