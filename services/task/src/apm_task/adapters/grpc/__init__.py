"""The gRPC services of apm_contracts.task.v1."""
