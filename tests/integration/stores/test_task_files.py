import pytest

from apm_task.adapters.file_store.task_files import TaskFiles
from apm_task.adapters.plan_format.document import read_plan
from apm_task.domain.plan.delta import Edit
from apm_task.domain.plan.plan import Plan
from apm_workspace.task_files import MARKER, TaskFolder


def test_a_file_that_was_listed_before_its_task_was_seen_is_kept(tmp_path):
    [task] = read_plan(b'{"tasks": [{"id": "1", "title": "New"}]}', "plan").tasks
    theirs, ours = Plan(), Plan()
    theirs.replace_tasks([task])
    writer, latecomer = TaskFiles(tmp_path, theirs, ""), TaskFiles(tmp_path, ours, "")
    writer.note([Edit(None, task, 0)])
    writer.refresh()

    latecomer.note_unknown_edits(0)
    ours.replace_tasks([task])
    latecomer.refresh()
    assert [path.name for path in tmp_path.glob("*.md")] == ["task_001.md"]


def test_a_task_file_that_a_full_disk_cut_short_is_written_later(tmp_path):
    resource = pytest.importorskip("resource")
    folder, longer = TaskFolder(tmp_path), f"{'x' * 500}\n{MARKER}\n".encode()
    folder.save("task_001.md", f"x\n{MARKER}\n".encode())
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            folder.save("task_001.md", longer)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    folder.save("task_001.md", longer)
    assert ((tmp_path / "task_001.md").read_bytes(), folder.notices()) == (longer, [])
