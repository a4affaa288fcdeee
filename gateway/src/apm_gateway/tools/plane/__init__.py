"""The tools that read and write Plane, through the plane-bridge service."""
