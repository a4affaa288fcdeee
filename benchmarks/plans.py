"""Seeded plans: about 600 bytes of text a task, up to three dependencies on earlier tasks, the first 30% done."""

import json
import random
from pathlib import Path
from typing import Any

_WORDS = ("account", "api", "build", "cache", "client", "config", "deploy", "export", "index", "login", "queue", "user")


def generated_tasks(count: int, *, seed: int = 1, done_share: float = 0.3) -> list[dict[str, Any]]:
    chance = random.Random(seed)

    def words(length: int) -> str:
        return " ".join(chance.choices(_WORDS, k=length))

    return [
        {
            "id": str(number),
            "title": f"Task {number}: {words(4)}",
            "description": words(20),
            "status": "done" if number <= count * done_share else "pending",
            "priority": chance.choice(["high", "medium", "low"]),
            "dependencies": [
                str(each) for each in chance.sample(range(1, number), min(chance.randint(0, 3), number - 1))
            ],
            "details": words(55),
            "testStrategy": words(15),
        }
        for number in range(1, count + 1)
    ]


def write_plan(root: Path, tasks: list[dict[str, Any]]) -> Path:
    path = root / "apm-artifacts/artifacts.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"tasks": tasks}, indent=2), encoding="utf-8")
    return path
