"""What a run would do."""

from dataclasses import dataclass

from apm_runner.application.agents import Client, Job, Role
from apm_runner.application.context import Project
from apm_runner.domain.order import Candidate, in_rounds
from apm_runner.domain.work import Work, branch_name


@dataclass(frozen=True)
class Command:
    purpose: str
    client: str
    argv: list[str]


async def order(project: Project) -> list[tuple[int, Candidate, str]]:
    """Give each task with its round and its branch."""
    options, branches = project.options, {work.uid: work.branch for work in project.store.all()}
    rounds = in_rounds(await project.plan.candidates(options.labels), options.agents)[: options.max_tasks or None]
    return [(number, task, branches.get(task.uid) or branch_name(task.id)) for number, task in rounds]


def commands(project: Project, branch: str = "agentpm/task-ID") -> list[Command]:
    """It fails if a client can't be started."""
    options = project.options
    folder = project.worktrees.folder_of(Work("", "", "", branch, ""))
    share = options.budget and options.budget / options.agents

    def agent(purpose: str, client: Client, role: Role) -> Command:
        job = Job(folder, folder.with_name(f"{folder.name}.scratch"), project.server, role, share, options.check)
        return Command(purpose, client.name, list(client.launch(job).argv))

    return [
        *([Command("setup", "", ["/bin/sh", "-c", options.setup])] if options.setup else []),
        *(agent("agent", client, "work") for client in project.workers.values()),
        *([Command("check", "", ["/bin/sh", "-c", options.check])] if options.check else []),
        *([agent("reviewer", project.reviewer, "review")] if project.reviewer else []),
    ]
