"""How many workers there should be, where they come from, and why work waits."""
