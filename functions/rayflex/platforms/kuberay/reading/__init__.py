"""Reading a RayCluster's surroundings from the API."""
