import pytest

from apm_brief.domain.plans.lint import lint
from apm_brief.domain.plans.plan import Plan, Requirement, Task


def task(name, title="", *after, subtasks=(), status="pending", serves=(), **fields):
    fields = {"title": title or f"Part {name}", "test_strategy": "It passes", **fields}
    return Task(name, name, status, after, serves, tuple(subtasks), fields=fields)


def found(*tasks, has_code=True, **more):
    return [(each.kind, *each.ids) for each in lint(Plan(tasks, **more), has_code=has_code)]


def test_a_requirement_needs_a_task_that_is_not_cancelled():
    requirements = [Requirement(f"R{n}", "", "Title", "Text", retired=n == 3) for n in (1, 2, 3)]
    tasks = task("1", subtasks=[task("1.1", serves=("R1",))]), task("2", status="cancelled", serves=("R2",))
    assert found(*tasks, requirements=requirements) == [("uncovered", "R2")]


@pytest.mark.parametrize(
    ("one", "other", "is_duplicate"),
    [
        ("User login", "Implement the user login", True),
        ("Export invoices", "Invoice exporting", True),
        ("Send password reset email", "Send reset email", True),
        ("Export the report as CSV", "Export the report as PDF", False),
        ("User login", "Test user login", False),
        ("Step 1", "Step 2", False),
    ],
)
def test_near_duplicates(one, other, is_duplicate):
    assert [kind for kind, *_ in found(task("1", one), task("2", other))] == ["duplicate"] * is_duplicate


def test_a_step_may_be_like_its_own_task_or_a_usual_step_but_not_another_task():
    tasks = [
        task(name, subtasks=[task(f"{name}.1", "Write the tests"), task(f"{name}.2", f"Part {name}")]) for name in "12"
    ]
    assert found(*tasks) == []
    assert found(task("1", "Search"), task("2", subtasks=[task("2.1", "Search")])) == [("duplicate", "1", "2.1")]


def test_criteria_are_wanted_of_work_that_is_still_to_be_handed_out():
    bare = {"test_strategy": ""}
    tasks = [
        task("1", **bare),
        task("2", status="done", **bare),
        task("3", subtasks=[task("3.1")], **bare),
        task("4", type="epic", subtasks=[task("4.1", status="done", **bare), task("4.2", **bare)], **bare),
    ]
    assert found(*tasks) == [("no-criteria", "1", "4.2")]


@pytest.mark.parametrize(
    "setup", [{"title": "Set up the project"}, {"title": "Phase 1: Setup"}, {"labels": ("setup",)}]
)
def test_work_waits_for_the_set_up_task_directly_or_not(setup):
    others = task("2", "", "1"), task("3", "", "2"), task("4")
    assert found(task("1", **setup), *others) == [("no-setup", "4")]
    assert found(task("1", status="done", **setup), *others) == []


def test_only_an_empty_repository_needs_a_set_up_task():
    tasks = task("1", "Set up two-factor sign-in"), task("2")
    assert (found(*tasks), found(*tasks, has_code=False)) == ([], [("no-setup", "1", "2")])


def test_tasks_that_share_files_need_an_order():
    first, between = task("1", files=("src/**",)), task("2", "", "1")
    assert found(first, between, task("3", "", "2", files=("./src/a.py",))) == []
    assert found(first, between, task("3", files=("./src/a.py",))) == [("shared-files", "1", "3")]
    assert found(task("1", files=("src/a*",)), task("2", files=("src/b.py",))) == []
    parts = [task(f"1.{n}", files=("a.py",)) for n in (1, 2)]
    assert found(task("1", subtasks=parts)) == []
    assert found(task("1", type="epic", subtasks=parts)) == [("shared-files", "1.1", "1.2")]


def test_a_damaged_plan_is_still_read():
    tasks = task("1", "", "2", "9", files=("a.py",)), task("2", "", "1", files=("a.py",))
    assert found(*tasks) == []


@pytest.mark.parametrize(
    ("other", "meets"), [("src/**/search/**", False), ("src/**/cart/a.py", True), ("src/**", True)]
)
def test_folders_after_the_same_wildcard_are_side_by_side(other, meets):
    assert bool(found(task("1", files=("src/**/cart/**",)), task("2", files=(other,)))) == meets


@pytest.mark.parametrize(
    ("kind", "tasks"),
    [
        ("duplicate", lambda **more: [task("1", "Search"), task("2", "Search", "1", **more)]),
        ("no-setup", lambda **more: [task("1"), task("2"), task("3", **more)]),
        ("no-setup", lambda **more: [task("1", "Set up the project"), task("2", **more)]),
        ("no-criteria", lambda **more: [task("1", test_strategy="", **more)]),
    ],
)
def test_a_label_waives_findings_of_its_own_kind(kind, tasks):
    assert [each[0] for each in found(*tasks(labels=("allow:shared-files",)), has_code=False)] == [kind]
    assert found(*tasks(labels=(f"allow:{kind}",)), has_code=False) == []


def test_a_waiver_leaves_other_tasks_checked():
    waived = task("1", files=("a.py",), labels=("allow:shared-files",))
    assert found(waived, task("2", files=("a.py",)), task("3", files=("a.py",))) == [("shared-files", "2", "3")]
