"""gRPC plumbing: hosting services, calling them, and carrying errors and the caller's identity across."""
