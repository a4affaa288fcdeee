"""Replies as the terminal shows them. A verb names its view, which is imported only when it prints."""
