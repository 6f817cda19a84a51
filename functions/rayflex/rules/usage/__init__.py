"""Counting where money and time go. Nothing here bears on a decision."""
