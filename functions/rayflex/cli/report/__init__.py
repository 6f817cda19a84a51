"""`rayflex report`."""
