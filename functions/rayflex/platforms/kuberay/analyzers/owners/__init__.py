"""Analyzers of RayJobs and RayServices. Their findings follow those of the cluster."""
