"""Rules that only explain what is wrong."""
