"""`agentpm board`: a local web page that shows one plan live. The page itself is in `static/`."""
