"""Clusters of Compute Engine VMs."""
