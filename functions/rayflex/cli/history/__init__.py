"""`rayflex history`."""
