"""Ray's Global Control Service, over gRPC and without importing Ray."""
