"""What every tool is built from: parameters, the call, and the shapes and limits of replies."""
