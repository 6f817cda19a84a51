"""What Rayflex writes to Kubernetes."""
