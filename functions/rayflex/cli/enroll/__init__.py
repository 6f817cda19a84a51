"""`rayflex enroll`."""
