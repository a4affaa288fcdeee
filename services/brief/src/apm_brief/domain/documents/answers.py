from dataclasses import replace

from apm_brief.domain.brief import Brief, Feature, Note, Phase, Stage


def apply_answer(brief: Brief, stage: Stage, answer: str) -> Brief:
    """Fold the answer to one stage into a brief. It replaces what the brief said about that stage."""
    lines = tuple(line.strip("-* ") for line in answer.splitlines() if line.strip("-* "))
    match stage:
        case Stage.PROJECT_OVERVIEW:
            return replace(brief, title=brief.title or answer[:40], description=answer)
        case Stage.GOALS_AND_STAKEHOLDERS:
            return replace(brief, goals=lines)
        case Stage.CONSTRAINTS:
            return replace(brief, constraints=lines)
        case Stage.TECHNOLOGIES:
            return replace(brief, technologies=lines)
        case Stage.TIMELINE_AND_PHASES:
            return replace(brief, timeline=answer, phases=tuple(map(Phase, lines)))
        case Stage.FEATURES:
            return replace(brief, features=tuple(map(Feature, lines)))
    return apply_correction(brief, answer)


def apply_correction(brief: Brief, correction: str) -> Brief:
    """Amend a brief as a reviewer asks. What is not understood is kept as a note."""
    return replace(brief, notes=(*brief.notes, Note("Correction", correction)))
