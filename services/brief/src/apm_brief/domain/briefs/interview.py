"""The interview: which stage comes next, what to ask there, and what counts as a confirmation."""

import re
from dataclasses import dataclass, fields, replace

from apm_brief.domain.briefs.brief import Brief, Stage, fold, open_stages
from apm_errors import listing
from apm_text import counted, shorten, shorten_line

CUT_SHORT = "…\n\n(It goes on. An export holds the whole brief.)"
_LONGEST_SUMMARY = 12_000
_LONGEST_COMMAND = 500

_ASSENT = re.compile(
    "y|yes|yep|yeah|ok|okay|confirm(ed)?|approved?|correct|right|good|great|fine|perfect|lgtm|proceed|continue|"
    "generate|ahead|sure|done|ready|sim?|confirm(o|ado|ar)|aprovado|correto|certo|perfeito|ger(ar|e)|prossiga"
)
_FILLER = re.compile(
    "i|its?|s|is|that|this|all|everything|looks?|sounds|seems|to|me|the|my|and|please|thanks?|you|go|lets?|us|now|"
    "tasks?|plan|brief|summary|create|start|with|esta|tudo|pode|as|tarefas|por|favor|obrigad[oa]|isso"
)
_NOTHING_TO_CHANGE = ("no changes needed", "no changes", "no corrections", "nothing to change", "nothing to add")
_SKIPS = {"skip", "keep", "keep it", "pass", "next", "pular"}
_REFUSALS = {"no", "n", "nope", "not yet", "wait", "nao"}


@dataclass(frozen=True, slots=True)
class Answer:
    stage: Stage
    response: str


@dataclass(frozen=True, slots=True)
class Interview:
    id: str
    brief: Brief
    stage: Stage = Stage.PROJECT_OVERVIEW
    question: str = ""
    answers: tuple[Answer, ...] = ()
    max_tasks: int = 0  # no cap
    export_format: str = ""
    plan: str = ""  # the plan that its tasks go to, if not the default one
    revision: int = 0  # how often it has been stored
    document_hash: str = ""  # of the last document that it took in

    @property
    def open_stages(self) -> tuple[Stage, ...]:
        asked = {answer.stage for answer in self.answers} - {Stage.REVIEW}
        left = {self.stage, *(stage for stage in open_stages(self.brief) if stage not in asked)}
        return tuple(stage for stage in Stage if stage in left)

    def with_document(self, document: Brief, document_hash: str) -> "Interview":
        """Take in a document. It wins wherever it speaks, and earlier answers stay wherever it is silent."""
        if self.answers and document_hash == self.document_hash:  # sent again, it must not undo what was said since
            return self
        kept = {part.name: getattr(self.brief, part.name) for part in fields(Brief) if not getattr(document, part.name)}
        kept.pop("unplaced", None)  # an edited brief takes the place of the corrections that it makes
        filled = replace(self, brief=replace(document, **kept), document_hash=document_hash)
        return filled if filled.brief == self.brief else filled.at(replace(filled, stage=Stage.REVIEW).open_stages[0])

    def at(self, stage: Stage) -> "Interview":
        return replace(self, stage=stage, question="")

    def answered(self, response: str, brief: Brief) -> "Interview":
        """Record the answer to this stage, and move to the first that is still open. A review stays where it is."""
        moved = replace(self, brief=brief, answers=(*self.answers, Answer(self.stage, response)), stage=Stage.REVIEW)
        return moved if self.stage == Stage.REVIEW else replace(moved, stage=moved.open_stages[0])


def is_confirmation(response: str) -> bool:
    """Tell "Yes, looks good" from "Yes, but add exports": anything besides assent is a correction."""
    text = _words_if_short(response)
    for phrase in _NOTHING_TO_CHANGE:
        text = text.replace(phrase, "yes")
    words = [word for word in text.split() if not _FILLER.fullmatch(word)]
    return "?" not in response and bool(words) and all(map(_ASSENT.fullmatch, words))


def asks_to_generate(response: str) -> bool:
    return _words_if_short(response) in ("generate tasks", "gerar tarefas")


def is_skip(response: str) -> bool:
    return _words_if_short(response) in _SKIPS


def is_bare_refusal(response: str) -> bool:
    return _words_if_short(response) in _REFUSALS


def _words_if_short(response: str) -> str:
    return fold(response) if len(response) <= _LONGEST_COMMAND else ""


def fixed_question(interview: Interview) -> str:
    brief, stage = interview.brief, interview.stage
    if stage == Stage.REVIEW:
        return _review(interview)
    name = f'"{shorten(brief.title, 80)}"' if brief.title else "the project"
    questions = {
        Stage.PROJECT_OVERVIEW: "What are you building? Give its name, the problem it solves, and who it is for.",
        Stage.GOALS_AND_STAKEHOLDERS: _quoting("You described it as", [brief.description])
        + f"What must {name} achieve to be a success, and who has a stake in it: users, owners, operators?",
        Stage.CONSTRAINTS: _quoting("The goals are", brief.goals)
        + f"What limits must {name} respect? Think of budget, deadlines, law, security, speed and existing systems.",
        Stage.TECHNOLOGIES: _quoting("The constraints are", brief.constraints)
        + f"Which languages, frameworks, data stores and hosting will {name} use?",
        Stage.TIMELINE_AND_PHASES: _quoting("It will be built with", brief.technologies)
        + f"In which phases should {name} be delivered, and by when? List them in order, one to a line.",
        Stage.FEATURES: _quoting("The phases are", [phase.name for phase in brief.phases])
        + f"Which features does {name} need? Give one to a line, with its phase and what it depends on if you know.",
    }
    return with_known_answer(questions[stage], interview)


def with_known_answer(question: str, interview: Interview) -> str:
    """Say what an answer would replace, at a stage that the brief covers already."""
    brief = interview.brief
    known = {
        Stage.PROJECT_OVERVIEW: [brief.description],
        Stage.GOALS_AND_STAKEHOLDERS: [*brief.goals, *brief.stakeholders],
        Stage.CONSTRAINTS: [*brief.constraints],
        Stage.TECHNOLOGIES: [*brief.technologies],
        Stage.TIMELINE_AND_PHASES: [phase.name for phase in brief.phases] or [brief.timeline],
        Stage.FEATURES: [feature.title for feature in brief.features],
    }
    if so_far := _quoting("So far the brief says", known.get(interview.stage, [])):
        return f'{question}\n\n{so_far}Your answer replaces that; "skip" keeps it.'
    return question


def _quoting(lead: str, texts: list[str] | tuple[str, ...]) -> str:
    quotes = [f'"{shorten_line(text, 160)}"' for text in texts if text]
    return f"{lead}: {listing(quotes, 5)}. " if quotes else ""


def _review(interview: Interview) -> str:
    from apm_brief.domain.documents import write_brief

    summary = write_brief(interview.brief, "text").partition("\n")[2].strip()  # less the line that names the format
    if len(summary) > _LONGEST_SUMMARY:
        summary = f"{summary[:_LONGEST_SUMMARY]}{CUT_SHORT}"
    tasks = f"at most {counted(interview.max_tasks, 'task')}" if interview.max_tasks else "tasks"
    return f'Here is the brief.\n\n{summary}\n\nAnswer "yes" to turn it into {tasks}, or say what to change.'
