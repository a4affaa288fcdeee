"""The projects in the database."""

from collections.abc import Sequence

from apm_postgres.database import Database
from apm_task.application.ports import PlanRef


class PostgresProjects:
    def __init__(self, database: Database) -> None:
        self._database = database

    def goes_by_root(self, _ref: PlanRef, /) -> bool:
        return False

    def root_commits(self) -> dict[str, list[str]]:
        query = (
            "SELECT DISTINCT project, coalesce(root_commits, '{}') FROM plans LEFT JOIN repositories USING (project)"
        )
        with self._database.transaction() as connection:
            return dict(connection.execute(query).fetchall())

    def set_root_commits(self, project: str, commits: Sequence[str]) -> None:
        with self._database.transaction() as connection:
            connection.execute(
                "INSERT INTO repositories VALUES (%s, %s) "
                "ON CONFLICT (project) DO UPDATE SET root_commits = excluded.root_commits",
                [project, list(commits)],
            )
