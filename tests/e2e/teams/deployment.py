"""A team's servers: the four services and the HTTP gateway on PostgreSQL, with tokens."""

import socket
from contextlib import ExitStack

from google.rpc.error_details_pb2 import ErrorInfo
from grpc_status import rpc_status

from apm_rpc.client import ADDRESS_VARIABLES
from tests.support.http_client import bearer, remote_agent
from tests.support.services import plain_channel, running
from tests.support.tokens import TokenFile


class Deployment(ExitStack):
    def __init__(self, folder, database_url, plane_settings):
        super().__init__()
        self.folder = folder
        self.tokens = TokenFile(folder / "tokens.json")
        common = {"APM_TOKENS_FILE": self.tokens.path, "APM_DATA_DIR": folder / "data"}
        database = {"APM_DATABASE_URL": database_url}
        self.servers = {"task": self.enter_context(running("task", common | database))}
        common["APM_TASK_ADDR"] = self.servers["task"].address
        for name, own in {"dependency": {}, "brief": database, "plane-bridge": database | plane_settings}.items():
            self.servers[name] = self.enter_context(running(name, common | own))
        self.addresses = {variable: self.servers[name].address for name, variable in ADDRESS_VARIABLES.items()}
        self.servers["gateway"] = self.enter_context(running("gateway", common | self.addresses, relays=True))
        self.url = self.servers["gateway"].address

    def agent(self, project, token=None, **options):
        return remote_agent(f"{self.url}/mcp/{project}", token or self.tokens.admin, **options)

    def channel(self, service):
        return plain_channel(self.servers["gateway"].relay if service == "gateway" else self.servers[service].address)


def with_token(token, timeout=60):
    return {"metadata": list(bearer(token).items()), "timeout": timeout}


def reason_of(error):
    """Give the gRPC status and the stable reason of a failed call."""
    info = ErrorInfo()
    assert rpc_status.from_call(error).details[0].Unpack(info)
    assert info.domain == "agentpm"
    return error.code().name, info.reason


def held_port():
    """A loopback socket of the test's own, on which nothing will ever answer."""
    return socket.create_server(("127.0.0.1", 0))
