"""What Kubernetes objects show to be wrong, for `explain` and the functions alike."""
