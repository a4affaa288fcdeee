"""Puts the runner together."""

from apm_rpc.client import Connections
from apm_rpc.service import Service


def build(connections: Connections) -> Service:
    return Service({})
