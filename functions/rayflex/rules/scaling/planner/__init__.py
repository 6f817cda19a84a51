"""Which machines to launch for the work that waits."""
