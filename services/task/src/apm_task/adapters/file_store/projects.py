"""The projects in a server's data folder."""

from collections.abc import Sequence
from pathlib import Path

from apm_task.application.ports import PlanRef
from apm_workspace.data_folder import data_dir, folder_of
from apm_workspace.files import write_atomically
from apm_workspace.layout import DEFAULT_PLAN


class FileProjects:
    def goes_by_root(self, ref: PlanRef) -> bool:
        return Path(ref.root) != folder_of(ref.project)

    def root_commits(self) -> dict[str, list[str]]:
        names = (plan.parents[1].name.replace("+", "/") for plan in data_dir().glob(f"*/{DEFAULT_PLAN}"))
        return {name: _record_of(name).read_text().split() if _record_of(name).exists() else [] for name in names}

    def set_root_commits(self, project: str, commits: Sequence[str]) -> None:
        write_atomically(_record_of(project), "\n".join(commits).encode())


def _record_of(project: str) -> Path:
    return data_dir() / ".root-commits" / folder_of(project).name
