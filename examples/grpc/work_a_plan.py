"""Make a small plan over gRPC, and work it to the end while watching it change.

APM_TASK_ADDR=127.0.0.1:50051 APM_TOKEN=... python examples/grpc/work_a_plan.py PROJECT
"""

import os
import sys
import uuid

import grpc
from google.rpc.error_details_pb2 import ErrorInfo
from grpc_status import rpc_status

from apm_contracts.common.v1.common_pb2 import PlanRef
from apm_contracts.task.v1.change_pb2 import Change, CreateTask, IdList, TaskFields
from apm_contracts.task.v1.task_pb2 import STATUS_DONE
from apm_contracts.task.v1.task_service_pb2 import ApplyChangesRequest, GetTaskRequest, WatchPlanRequest
from apm_contracts.task.v1.task_service_pb2_grpc import TaskServiceStub
from apm_contracts.task.v1.work_service_pb2 import ClaimTaskRequest, CompleteTaskRequest
from apm_contracts.task.v1.work_service_pb2_grpc import WorkServiceStub

plan = PlanRef(project=sys.argv[1])
options = {"metadata": [("authorization", f"Bearer {os.environ.get('APM_TOKEN', '')}")], "timeout": 60}


def new_id() -> str:
    """A write that is sent again with the same request id is made only once."""
    return uuid.uuid4().hex


with grpc.insecure_channel(os.environ["APM_TASK_ADDR"]) as channel:
    tasks, work = TaskServiceStub(channel), WorkServiceStub(channel)

    # A batch is all or nothing. Within it, a new task is known by its ref.
    schema = CreateTask(ref="schema", fields=TaskFields(title="Design the schema"))
    api = CreateTask(fields=TaskFields(title="Build the API", dependencies=IdList(ids=["schema"])))
    changes = [Change(create_task=schema), Change(create_task=api)]
    tasks.ApplyChanges(
        ApplyChangesRequest(plan=plan, request_id=new_id(), changes=changes, create_plan=True), **options
    )

    # The first response has every task, and each later one has those that changed.
    watch = tasks.WatchPlan(WatchPlanRequest(plan=plan), **options)
    print(f"The plan has {len(next(watch).tasks)} tasks")

    while True:
        got = work.ClaimTask(ClaimTaskRequest(plan=plan, request_id=new_id(), agent="example"), **options)
        if not got.HasField("task"):
            break
        print(f"Claimed {got.task.id}: {got.task.title}")
        done = CompleteTaskRequest(
            plan=plan, request_id=new_id(), id=got.task.id, claim_id=got.claim.claim_id, text="Done"
        )
        work.CompleteTask(done, **options)
        finished = next(task for news in watch for task in news.tasks if task.status == STATUS_DONE)
        print(f"The watch says that {finished.id} is done")
    watch.cancel()

    # A failure has a stable reason to branch on.
    try:
        tasks.GetTask(GetTaskRequest(plan=plan, id="999"), **options)
    except grpc.RpcError as error:
        info = ErrorInfo()
        rpc_status.from_call(error).details[0].Unpack(info)
        print(f"Task 999: {error.code().name}, {info.reason}")
