"""TransferService. Most processes never import or merge, so that code is loaded on first use, off the event loop."""

import gzip
from collections.abc import AsyncIterator
from functools import partial
from typing import TypeVar

from apm_contracts.task.v1 import transfer_service_pb2 as pb
from apm_errors import ApmError, Code
from apm_task.adapters.grpc.messages import info_message
from apm_task.adapters.grpc.requests import Servicer, plan_ref
from apm_task.adapters.grpc.threads import in_thread
from apm_task.adapters.plan_format.document import write_plan
from apm_task.application.plans import UnitOfWork
from apm_task.domain.plan.limits import MOST_PLAN_BYTES, check_plan_size
from apm_task.domain.plan.task import Counters, Header, Task
from apm_task.domain.work.claims import with_lease_recorded

Request = TypeVar("Request", pb.ImportPlanRequest, pb.MergePlansRequest, pb.PullPlanRequest)

_PIECE_BYTES = 1 << 20


class TransferServicer(Servicer):
    async def ImportPlan(
        self, requests: AsyncIterator[pb.ImportPlanRequest], _context: object
    ) -> pb.ImportPlanResponse:
        request, files = await _received(requests, plans=1)
        return await in_thread(self._import)(request, files)

    async def ExportPlan(self, request: pb.ExportPlanRequest, _context: object) -> AsyncIterator[pb.ExportPlanResponse]:
        answer = await in_thread(self._read)(request, _whole_plan)
        tasks, header, counters = answer.value
        content = await in_thread(write_plan)(tasks, header, counters)
        counts = pb.TaskCounts(tasks=len(tasks), subtasks=sum(len(task.subtasks) for task in tasks))
        yield pb.ExportPlanResponse(info=info_message(answer.info), exported=counts)
        for start in range(0, len(content), _PIECE_BYTES):
            yield pb.ExportPlanResponse(content=content[start : start + _PIECE_BYTES])

    async def MergePlans(
        self, requests: AsyncIterator[pb.MergePlansRequest], _context: object
    ) -> pb.MergePlansResponse:
        request, files = await _received(requests, plans=3)
        if files.keys() | {"base"} != {"base", "ours", "theirs"}:
            raise ApmError(Code.INVALID_ARGUMENT, "Send the files named base, ours and theirs, and no others.")
        return await in_thread(self._merge)(request, files)

    async def PullPlan(self, requests: AsyncIterator[pb.PullPlanRequest], _context: object) -> pb.PullPlanResponse:
        request, files = await _received(requests, plans=2)
        if files.keys() | {"base"} != {"base", "theirs"}:
            raise ApmError(Code.INVALID_ARGUMENT, "Send the files named base and theirs, and no others.")
        return await in_thread(self._pull)(request, files)

    def _import(self, request: pb.ImportPlanRequest, files: dict[str, bytes]) -> pb.ImportPlanResponse:
        from apm_task.adapters.importers.detection import read_sources
        from apm_task.adapters.importers.foreign import File
        from apm_task.application.transfer import import_into
        from apm_task.domain.imports.endings import IMPORT
        from apm_task.domain.imports.source import Imported

        sources = read_sources([File(*each) for each in files.items()], request.tag.strip())
        edit = partial(import_into, sources=sources, replacing=request.replace)
        answer = self._write(request, IMPORT, edit, Imported, dry_run=request.dry_run, create_plan=True)
        result = answer.value
        return pb.ImportPlanResponse(
            info=info_message(answer.info),
            format=sources[0].format,
            tags=[source.tag for source in sources if source.tag],
            imported=pb.TaskCounts(tasks=result.added[0], subtasks=result.added[1]),
            skipped=pb.TaskCounts(tasks=result.skipped[0], subtasks=result.skipped[1]),
            id_changes=[pb.IdChange(old_id=old, new_id=new) for old, new in result.id_changes.items()],
            kept_ids=result.kept_ids,
            updated_ids=result.updated_ids,
        )

    def _merge(self, request: pb.MergePlansRequest, files: dict[str, bytes]) -> pb.MergePlansResponse:
        from apm_task.adapters.plan_format.merged_file import merge_files
        from apm_task.application.transfer import was_made_here

        is_ours = partial(was_made_here, self._plans, plan_ref(request.plan))
        content, merged = merge_files(files.get("base", b""), files["ours"], files["theirs"], is_ours)
        return pb.MergePlansResponse(
            gzipped_content=gzip.compress(content, compresslevel=1),
            conflicts=[pb.MergeConflict(kind=kind, message=message) for kind, message in merged.conflicts],
            id_changes=[pb.IdChange(old_id=old, new_id=new) for old, new in merged.new_ids.items()],
        )

    def _pull(self, request: pb.PullPlanRequest, files: dict[str, bytes]) -> pb.PullPlanResponse:
        from apm_task.adapters.plan_format.merged_file import read_version
        from apm_task.domain.merge.pulling import Pulled, pull

        base = read_version(files.get("base", b""), "the common ancestor")
        theirs = read_version(files["theirs"], "the plan on the branch")
        answer = self._write(
            request, "pull", lambda unit: pull(unit.plan, base, theirs, unit.now), Pulled, create_plan=True
        )
        result = answer.value
        return pb.PullPlanResponse(
            info=info_message(answer.info),
            added=result.added,
            changed=result.changed,
            removed=result.removed,
            conflicts=[pb.MergeConflict(kind=kind, message=message) for kind, message in result.conflicts],
            id_changes=[pb.IdChange(old_id=old, new_id=new) for old, new in result.new_ids.items()],
        )


def _whole_plan(unit: UnitOfWork) -> tuple[list[Task], Header, Counters]:
    plan = unit.plan
    tasks = [with_lease_recorded(plan, task) if plan.claim_on(task) else task for task in plan.tasks]
    return tasks, plan.header, plan.counters


async def _received(requests: AsyncIterator[Request], *, plans: int) -> tuple[Request, dict[str, bytes]]:
    """Give the first request, and the files that all of them carry, which may be as large as that many plans."""
    first, size = None, 0
    pieces: dict[str, list[bytes]] = {}
    async for request in requests:
        first, piece = request if first is None else first, request.piece
        if piece.name or piece.content:
            pieces.setdefault(piece.name, []).append(piece.content)
        if (size := size + piece.ByteSize()) > plans * MOST_PLAN_BYTES + _PIECE_BYTES:
            check_plan_size(size)
    if first is None:
        raise ApmError(Code.INVALID_ARGUMENT, "The stream was empty. Send at least one message.")
    return first, {name: b"".join(parts) for name, parts in pieces.items()}
