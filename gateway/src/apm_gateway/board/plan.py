"""The plan that a board shows, and the ways to reach it."""

from typing import TYPE_CHECKING

from apm_contracts.task.v1.task_service_pb2_grpc import TaskServiceStub
from apm_errors import ApmError
from apm_gateway.dispatch import call_tool
from apm_gateway.toolkit.call import Gateway
from apm_gateway.toolkit.project import Project
from apm_gateway.toolkit.replies import Reply

if TYPE_CHECKING:
    from apm_contracts.task.v1.task_service_pb2_grpc import TaskServiceAsyncStub

CLIENT = "board"


class BoardPlan:
    def __init__(self, gateway: Gateway, project: Project, file: str | None) -> None:
        self.gateway = gateway
        self.project = project
        self.ref = project.plan_ref(file)
        self._where = {"projectRoot": str(project.root), "file": file}

    @property
    def tasks(self) -> "TaskServiceAsyncStub":
        return self.gateway.stub("task", TaskServiceStub)

    async def tool(self, name: str, action: str, **arguments: object) -> Reply:
        """Give the `data` of a tool's reply, or raise its error."""
        given = {key: value for key, value in (self._where | arguments).items() if value}
        reply = await call_tool(self.gateway, name, {"action": action, **given}, client=CLIENT)
        if error := reply.get("error"):
            raise ApmError(error["code"], error["message"], **error["details"])
        return dict(reply["data"])
