"""RayClusters on Kubernetes, beside the stock operator."""
