"""A server's file of tokens."""

from datetime import UTC, datetime

from apm_rpc.tokens import Token, digest, encode_tokens, new_secret
from apm_workspace.files import write_atomically


class TokenFile:
    """As `agentpm token` keeps it, without a process for each change."""

    def __init__(self, path):
        self.path = path
        self._tokens = {}
        self.admin = self.add("admin", "*", plane=True)

    def add(self, name, *projects, access="write", **more):
        secret = new_secret()
        self._tokens[name] = Token(name, digest(secret), list(projects), access, datetime.now(UTC), **more)
        write_atomically(self.path, encode_tokens(self._tokens.values()))
        return secret

    def expire(self, name, moment):
        self._tokens[name].expires = moment
        write_atomically(self.path, encode_tokens(self._tokens.values()))

    def revoke(self, name):
        del self._tokens[name]
        write_atomically(self.path, encode_tokens(self._tokens.values()))
