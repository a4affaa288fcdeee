import pytest

from apm_workspace.task_files import MARKER, TaskFolder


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
