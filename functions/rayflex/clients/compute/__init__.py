"""Compute Engine's API, which also knows of the VMs under pods."""
