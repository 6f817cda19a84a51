"""`rayflex explain`, and `rayflex collect`, which gathers its input."""
