"""`rayflex replay`."""
