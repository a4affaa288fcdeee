"""What the page asks for besides the feed. Each module adds its actions to `BOARD`."""

from apm_gateway.board.reads import runs, stuck, tasks
from apm_gateway.board.reads.tool import BOARD

__all__ = ["BOARD", "runs", "stuck", "tasks"]
