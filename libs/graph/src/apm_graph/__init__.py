"""Graph algorithms. They are pure, iterative and, unless they say otherwise, linear."""
