"""The actions that only the board has."""

from apm_gateway.toolkit.tool import Tool
from apm_gateway.tools.common.arguments import IN_A_PLAN

BOARD = Tool("", "", IN_A_PLAN)
