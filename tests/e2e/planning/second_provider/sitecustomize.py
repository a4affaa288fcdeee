"""Registers the provider beside this file, in any Python that has this folder on its path."""

from apm_brief.adapters.models.registry import MODELS, Registration

MODELS.append(Registration("canned", "canned:Canned"))
