"""A fake of Compute Engine."""
