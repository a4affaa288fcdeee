"""Judging how an agent settled a conflict in one file. None stands for a file that is not there."""

from typing import NamedTuple


class Conflict(NamedTuple):
    base: bytes | None
    ours: bytes | None
    theirs: bytes | None
    result: bytes | None

    @property
    def has_markers(self) -> bool:
        new = _lines(self.result) - _lines(self.ours) - _lines(self.theirs)
        return any(line.startswith((b"<<<<<<<", b">>>>>>>")) for line in new)

    @property
    def drops_a_side(self) -> bool:
        """Tell whether the result is just one side, and lacks something that the other did."""
        sides = (self.ours, self.theirs), (self.theirs, self.ours)
        return any(self.result == kept != other and not self._includes(other) for kept, other in sides)

    def _includes(self, side: bytes | None) -> bool:
        if side is None or self.result is None:
            return False
        base, lines, result = _lines(self.base), _lines(side), _lines(self.result)
        return lines - base <= result and result.isdisjoint(base - lines)


def _lines(content: bytes | None) -> set[bytes]:
    return set((content or b"").splitlines())
