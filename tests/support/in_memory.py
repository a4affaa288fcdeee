"""The tools, the task service and the dependency service in this process, on a plan in memory."""

import asyncio
import json
from contextlib import contextmanager

from apm_dependency import wiring as dependency_wiring
from apm_gateway.dispatch import call_tool
from apm_gateway.toolkit.call import Gateway
from apm_gateway.toolkit.replies import bounded_json
from apm_rpc.client import Connections
from apm_rpc.handlers import Door, method_handlers
from apm_rpc.in_process import in_process
from apm_rpc.service import Service
from apm_task import wiring as task_wiring
from apm_task.adapters.file_store.projects import FileProjects
from apm_task.adapters.plan_format.document import read_plan
from tests.support.mcp_client import Agent, Server


class Clock:
    """It stands still until it is told to move."""

    def __init__(self):
        self.now = 1_800_000_000.0

    def __call__(self):
        return self.now

    def advance(self, seconds):
        self.now += seconds


class MemoryServer(Server):
    def __init__(self, runner, gateway):
        self._runner = runner
        self._gateway = gateway

    def reply(self, tool, /, **arguments):
        sent = json.loads(json.dumps(arguments))
        reply = json.loads(bounded_json(self._runner.run(call_tool(self._gateway, tool, sent, client="mcp"))))
        return "error" in reply and reply.get("success") is False, reply


@contextmanager
def memory_server(plans):
    handlers = {}
    connections = Connections(dict.fromkeys(["task", "dependency"], in_process(handlers.__getitem__)))
    for service in (Service(task_wiring.Servicers(plans, FileProjects())), dependency_wiring.build(connections)):
        handlers |= method_handlers(service, Door(lambda plan: None))
    with asyncio.Runner() as runner:
        yield MemoryServer(runner, Gateway(connections))


class MemoryAgent(Agent):
    def __init__(self, server, root, use_cases):
        self.server = server
        self.root = root
        self._use_cases = use_cases

    def write_plan(self, *tasks, **beside):
        document = read_plan(json.dumps({"tasks": tasks, **beside}).encode(), "artifacts.json")
        self._use_cases.store.put(self._use_cases.ref, document)

    def document(self):
        return self._use_cases.document()
