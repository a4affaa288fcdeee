#!/bin/sh
# Add a task and read it back with grpcurl, which learns the contracts from the server.
#
#     APM_TASK_ADDR=127.0.0.1:50051 APM_TOKEN=... sh examples/grpc/grpcurl.sh
set -eu

call() {
    # With -expand-headers grpcurl reads the token itself, which keeps it out of the list of processes.
    grpcurl -plaintext -expand-headers -H 'authorization: Bearer ${APM_TOKEN}' -d "$2" "$APM_TASK_ADDR" "$1"
}

grpcurl -plaintext "$APM_TASK_ADDR" list

call grpc.health.v1.Health/Check '{}'

call apm_contracts.task.v1.TaskService/ApplyChanges '{
  "plan": {"project": "grpcurl-example"},
  "request_id": "the-first-task",
  "create_plan": true,
  "changes": [{"create_task": {"fields": {"title": "Try grpcurl", "priority": "PRIORITY_HIGH"}}}]
}'

call apm_contracts.task.v1.TaskService/GetNextTask '{"plan": {"project": "grpcurl-example"}}'
