"""Kubernetes objects, turned into the model."""
