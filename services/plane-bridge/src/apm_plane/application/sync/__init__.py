"""Carries those decisions out, on the plan and in Plane."""
