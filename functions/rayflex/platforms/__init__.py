"""All that is particular to Compute Engine VMs, or to KubeRay."""
