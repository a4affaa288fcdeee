"""The gateway and the bridge inside the test's process, over real gRPC, for tests that need settings of their own."""

import os
from contextlib import contextmanager
from unittest.mock import patch

from anyio.from_thread import start_blocking_portal

from apm_gateway.dispatch import call_tool
from apm_gateway.toolkit.call import Gateway
from apm_launcher.embedded import embedded


class Tools:
    def __init__(self, portal, gateway):
        self._portal, self._gateway = portal, gateway

    def start(self, tool, /, **arguments):
        """Give a future of the reply."""
        return self._portal.start_task_soon(call_tool, self._gateway, tool, arguments)

    def call(self, tool, /, **arguments):
        reply = self.start(tool, **arguments).result()
        assert "error" not in reply, reply
        return reply

    def error(self, tool, /, **arguments):
        reply = self.start(tool, **arguments).result()
        assert "error" in reply, reply
        return reply["error"]


@contextmanager
def tools_with(settings):
    with (
        patch.dict(os.environ, settings),
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(embedded()) as connections,
    ):
        yield Tools(portal, Gateway(connections))
