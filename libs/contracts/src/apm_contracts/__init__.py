"""The generated gRPC stubs of proto/. Run `just generate` instead of editing them."""
