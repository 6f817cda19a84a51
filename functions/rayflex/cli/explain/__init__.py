"""`rayflex explain`."""
