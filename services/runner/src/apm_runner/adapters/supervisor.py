"""Runs one agent, and ends all that it started once it ends or the runner lets go.

    python -I -S supervisor.py LIFELINE[,LOCK...] PROGRAM [ARGUMENT...]

The lifeline is a pipe that closes when the runner wants the agent stopped, or dies. This is a process of its own so
that it outlives a killed runner, and it imports little because it starts for every attempt.
"""

import os
import select
import signal
import sys
import time

_GRACE_SECONDS = 2
_PR_SET_CHILD_SUBREAPER = 36
_WATCHER = "trap '' TERM; read -r _; kill -KILL 0"  # ends the agent's group if this process is killed too


def main() -> int:
    lifeline, *locks = map(int, sys.argv[1].split(","))
    for descriptor in (lifeline, *locks):
        os.set_inheritable(descriptor, False)
    if sys.platform == "linux":  # clients run commands in sessions of their own, which then fall to us and not to init
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signalled, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    watched, _held = os.pipe()
    group = os.posix_spawn(
        "/bin/sh", ["sh", "-c", _WATCHER], {}, file_actions=[(os.POSIX_SPAWN_DUP2, watched, 0)], setpgroup=0
    )
    try:
        defaults = (signal.SIGPIPE, signal.SIGXFSZ)  # Python ignores them
        agent = os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ, setpgroup=group, setsigdef=defaults)
        return _wait(agent, group, lifeline, signalled)
    except OSError as error:
        print(f"Can't start {sys.argv[2]}: {error.strerror}", file=sys.stderr)
        return 127
    finally:
        _kill_all(group)


def _wait(agent: int, group: int, lifeline: int, signalled: int) -> int:
    """Give the exit code, as a shell would."""
    poll, deadline = select.poll(), None
    for descriptor in (lifeline, signalled):
        poll.register(descriptor, select.POLLIN)
    while deadline is None or time.monotonic() < deadline:
        ended, status = os.waitpid(-1, os.WNOHANG)
        if ended == agent:
            code = os.waitstatus_to_exitcode(status)
            return 128 - code if code < 0 else code
        for descriptor, _ in [] if ended else poll.poll(None if deadline is None else 50):
            is_to_stop = descriptor == lifeline or set(os.read(signalled, 512)) != {signal.SIGCHLD}
            if is_to_stop and deadline is None:
                poll.unregister(lifeline)
                deadline = time.monotonic() + _GRACE_SECONDS
                os.killpg(group, signal.SIGTERM)
    return 128 + signal.SIGKILL


def _kill_all(group: int) -> None:
    _kill(-group)
    deadline, pause = time.monotonic() + 10, 0.0
    try:
        while time.monotonic() < deadline:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for child in _children() if pause > 0.002 else ():  # the group's own need only a moment
                    _kill(child)
                time.sleep(pause := min(pause + 0.001, 0.05))
    except ChildProcessError:  # none is left
        pass


def _kill(process: int) -> None:
    try:  # noqa: SIM105 - contextlib is slow to import
        os.kill(process, signal.SIGKILL)
    except OSError:
        pass


def _children() -> list[int]:
    found = []
    for name in filter(str.isdecimal, os.listdir("/proc") if sys.platform == "linux" else ()):  # noqa: PTH208
        try:
            with open(f"/proc/{name}/stat", "rb") as file:  # noqa: PTH123
                if int(file.read().rpartition(b")")[2].split()[1]) == os.getpid():
                    found.append(int(name))
        except (OSError, IndexError):  # it has ended
            pass
    return found


if __name__ == "__main__":
    sys.exit(main())
