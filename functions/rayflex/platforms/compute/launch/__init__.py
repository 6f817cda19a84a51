"""What Compute is sent to make a worker, and what the worker runs at boot."""
