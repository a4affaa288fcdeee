"""What headings and labels mean, chiefly in English, Portuguese and Spanish. Patterns match folded text."""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import TypeVar

from apm_brief.domain.briefs.brief import Priority, fold
from apm_checklists.marks import DONE
from apm_text import without_accents

Meaning = TypeVar("Meaning")


class Role(Enum):
    """What a section is for."""

    OUT_OF_SCOPE = auto()
    QUALITIES = auto()
    ORDER = auto()
    CONTEXT = auto()
    GOALS = auto()
    STORIES = auto()
    PEOPLE = auto()
    CONSTRAINTS = auto()
    TECHNOLOGIES = auto()
    ROADMAP = auto()
    DESIGN = auto()
    CHANGES = auto()
    FEATURES = auto()
    SCOPE = auto()
    OVERVIEW = auto()


class Facet(Enum):
    """What a labelled part of a feature, or a table's column, says about it."""

    DESCRIPTION = auto()
    STEPS = auto()
    ACCEPTANCE = auto()
    PRIORITY = auto()
    DEPENDENCIES = auto()
    PHASE = auto()
    STATUS = auto()
    DETAILS = auto()


# The kinds of section that list work, the most telling first.
WORK_ROLES = (Role.CHANGES, Role.FEATURES, Role.STORIES, Role.SCOPE)

# Where several match, the first wins.
_ROLES = {
    Role.OUT_OF_SCOPE: r"out of (?:\w+ )?scope|non ?goals?|not (?:in scope|included|planned|doing|building)|exclusions"
    r"|excluded|(?:won t|will not|wont) (?:have|do|build)|what (?:\w+ ){1,3}not(?: \w+)?|later"
    r"|future(?: (?:enh|con|work|feat|imp|idea|sco|pla|road|ver|ext|pha|req)\w*(?: \w+)?)?|\w+ (?:out of scope"
    r"|non goals)"
    r"|deferred|parking lot|icebox|fora d[eo] escopo|nao (?:objetivos|escopo|inclui\w*)|(?:\w+ )?futur[oa]s?"
    r"|fuera del? alcance",
    Role.QUALITIES: r"non ?functional(?: \w+)?|nfrs?|quality (?:attributes|requirements)|technical requirements"
    r"|(?:requisitos )?n(?:ao|o) funciona(?:is|les)|requisitos tecnicos|(?:security|performance|accessibility"
    r"|privacy|reliability|scalability|compliance) (?:requirements|considerations)",
    Role.ORDER: r"(?:logical )?dependency (?:chain|graph|order)|dependencies|(?:build|implementation) order"
    r"|(?:implementation )?priority order"
    r"|sequencing|(?:cadeia (?:logica )?de )?dependencias",
    Role.CONTEXT: r"risks?(?: assessments?| analysis| management| register| matrix| mitigations?)?"
    r"|mitigations?(?: strateg\w+| plan)?|(?:success )?metrics|kpis?|(?:success|launch|release|exit) criteria"
    r"|definition of (?:done|success)|success definition"
    r"|glossary|terminology|definitions|appendi(?:x|ces)(?: \w)?|references"
    r"|(?:open )?questions|open issues|(?:table of )?contents|competit\w+(?: \w+)?"
    r"|market(?: analysis| research| opportunity| size)?"
    r"|(?:revision|version|document) (?:history|info\w*)|change ?log|approvals?|sign off|faq|notes"
    r"|conclusions?|decisions?(?: log)?|principles|research(?: findings)?|licen[sc]e|status|business model"
    r"|monetization|go to market|alternatives(?: considered)?|drawbacks|trade ?offs|prior art"
    r"|entities|\w+ coverage (?:map|matrix)|epics? (?:list|details|summary)|execution (?:flow|status)|quick guidelines"
    r"|review (?:and )?acceptance checklist|checklist results(?: report)?|impact|path conventions"
    r"|parallel (?:execution )?examples?.*"
    r"|format id .*|unresolved questions|related work|current state|challenges|riscos|riesgos|mitigac\w+"
    r"|metricas(?: de \w+)?|criterios de \w+|glos+ario|apendices?|anexos?|referencias|premissas|supuestos"
    r"|(?:questoes|perguntas|preguntas)(?: \w+){0,2}|observacoes|notas|conclusao",
    Role.GOALS: r"goals?|objectives?|aims|objetivos?|metas",
    Role.STORIES: r"(?:user )?stories|use cases|user scenarios(?: and)?(?: testing)?|historias(?: d[eo] usuarios?)?"
    r"|casos de uso",
    Role.PEOPLE: r"(?:user )?personas?|stakeholders?|audience|users$|target users?|user (?:types|roles)"
    r"|who (?:it is|is it|it s|is this) for|team$|publico(?: alvo)?|partes interes+adas|usuarios$|equipe",
    Role.CONSTRAINTS: r"constraints?|limitations|restrictions|budget|restricoes|restricciones|limitacoes|orcamento"
    r"|(?<!technical )assumptions|clarifications",
    Role.TECHNOLOGIES: r"(?:tech\w* )?stack(?: \w+)?|technolog(?:y|ies)(?: choices| used)?|tecnologias?"
    r"|technical assumptions",
    Role.ROADMAP: r"road ?map|phases|phasing|milestones|timeline|schedule|releases|sprints|fases|etapas|marcos"
    r"|(?:implementation|release|delivery|rollout|development|project) (?:plan|strategy)|cronograma|roteiro|hitos"
    r"|plano de \w+|prazos?",
    Role.DESIGN: r"architecture|(?:data|database|domain) (?:models?|schemas?|design|flow|structures?)|schemas?"
    r"|(?:technical|system|api|ui|ux|visual) (?:design|spec\w*|details|considerations|approach|overview|notes)"
    r"|(?:file|folder|project|directory) structure|design(?: system| guidelines)?$|apis and integrations"
    r"|system components|infrastructure requirements|arquite\w+(?: tecnica)?|modelos? de da[dt]os"
    r"|(?:user )?(?:flows?|journeys?)|user experience|(?:fluxos?|jornadas?|experiencia) d[eo] usuario|edge cases"
    r"|testing(?: strategy)?|renamed requirements|next steps|acceptance criteria",
    Role.CHANGES: r"what changes|proposal|proposed changes",
    Role.FEATURES: r"(?!existing|current|completed|implemented)(?:\w+ )?features|feature(?: list| set| spec\w*"
    r"| requirements| breakdown| details)?|functionalit(?:y|ies)"
    r"|(?:functional |added |modified |removed )?requirements|functional spec\w*|capabilities|epics|modules"
    r"|(?:sub)?tasks|to ?dos?|backlog"
    r"|work items|what (?:it does|to build|we re building|we are building)|(?:must|should|could|nice to) haves?"
    r"|funcionalidades?|requisitos(?: funciona\w+)?|recursos|caracteristicas|tarefas|tareas|modulos",
    Role.SCOPE: r"(?:in )?scope|included|deliverables|entregas|(?:dentro do |no )?escopo|alcance",
    Role.OVERVIEW: r"overview|introduction|summary|background(?: context)?|context|purpose|vision"
    r"|problem(?: statement)?|about"
    r"|solution|description|motivation|why|value proposition|tl dr|visao(?: geral)?|introduc\w+|resum\w+|contexto"
    r"|problema|descri[cp]\w+|proposito",
}
# The commonest headings of Chinese, Japanese, Korean, Russian, French and German documents.
_OTHER_LANGUAGES = {
    Role.OUT_OF_SCOPE: r"\w*(?:非目标|非目標|不做|不包含|范围外|範圍外|対象外|未来|未來)\w*|제외\w*|향후(?: \w+)?"
    r"|вне рамок|hors perimetre|nicht ziele",
    Role.QUALITIES: r"非功能\w*|非機能\w*|비기능\w*(?: 요구\w*)?|нефункциональные требования"
    r"|exigences non fonctionnelles|nicht ?funktionale anforderungen",
    Role.CONTEXT: r"\w*(?:风险|風險|指标|指標|附录|附錄|术语|リスク|用語)\w*|리스크|위험|(?:성공 )?지표|부록|용어"
    r"|риски|метрики|глоссарий|risques|annexes?|glossaire|risiken|anhang|glossar",
    Role.GOALS: r"\w{0,2}(?:目标|目標|目的)|목표|цели|objectifs|ziele",
    Role.STORIES: r"用户故事|使用者故事|ユーザーストーリー|사용자 스토리|пользовательские истории",
    Role.PEOPLE: r"目标用户|目標用戶|用户画像|ペルソナ|페르소나|(?:대상|타겟) 사용자|целевая аудитория|zielgruppen?",
    Role.TECHNOLOGIES: r"技术栈|技术选型|技術棧|技術スタック|기술 스택|стек",
    Role.ROADMAP: r"\w*(?:路线图|里程碑|ロードマップ)|로드맵|마일스톤|дорожная карта|этапы"
    r"|feuille de route|meilensteine",
    Role.DESIGN: r"\w*(?:架构|架構|数据模型|アーキテクチャ)\w*|아키텍처|데이터 모델|архитектура|architektur",
    Role.FEATURES: r"(?:核心|主要)?(?:功能|機能)(?:需求|要件|列表|清[单單]|一覧)?"
    r"|(?:핵심 |주요 )?기능(?: 요구 ?사항| 명세)?"
    r"|(?:основные )?(?:функции|функционал)|(?:функциональные )?требования|fonctionnalites"
    r"|exigences(?: fonctionnelles)?|funktionen|(?:funktionale )?anforderungen",
    Role.OVERVIEW: r"\w{0,2}(?:概述|概要|背景|简介)|はじめに|개요|배경|обзор|введение|apercu|contexte|uberblick"
    r"|einleitung",
}
_FACETS = {
    Facet.DESCRIPTION: r"(?:epic )?(?:description|goal)|what it does|what|summary|overview|purpose|objective"
    r"|(?:user )?story"
    r"|descri[cp]\w+|o que faz|objetivo|historia d[eo] usuario|ユーザーストーリー|用户故事|사용자 스토리",
    Facet.STEPS: r"(?:functional )?requirements|(?:sub ?)?tasks|steps|features|functionality|capabilities|scope"
    r"|deliverables|behaviou?rs?|includes|how it works|(?:user )?stories|requisitos|tarefas|funcionalidades"
    r"|entregas|entregaveis|como funciona",
    Facet.ACCEPTANCE: r"acceptance(?: criteria| tests?| scenarios)?|(?:ac|scenario) ?[\d ]*|(?:success|exit"
    r"|completion) criteria"
    r"|done when|definition of done|test(?: strategy| cases| plan)|independent test|verification"
    r"|criterios? de (?:aceit\w+|acept\w+|sucesso)|criteres d acceptation|akzeptanzkriterien|критерии приемки"
    r"|受け?入れ?(?:基準|条件|シナリオ)|独立(?:テスト|测试)|獨立測試"
    r"|[验驗]收(?:标准|標準|场景|情境)|(?:승인|수락|수용|인수) ?(?:기준|조건)",
    Facet.PRIORITY: r"priority|prio|moscow|importance|prioridade?",
    Facet.DEPENDENCIES: r"dependenc(?:y|ies)|depends(?: on)?|deps|blocked by|prerequisites?|requires|after"
    r"|dependencias?|depende de|pre requisitos",
    Facet.PHASE: r"phase|milestone|release|sprint|fase|etapa|marco",
    Facet.STATUS: r"status|state|estado|situacao|状态|狀態",
    Facet.DETAILS: r"why(?: it s important| it is important| it matters| important| this priority)?|rationale|details"
    r"|entry criteria|high level|inputs?|outputs?|background|references|deliverable"
    r"|(?:technical |implementation |design |ui )?(?:notes?|details|considerations)|examples?|edge cases"
    r"|owner|effort|estimate|duration|timeline|dates?|risks?|benefits?|value|constraints|open questions|so that"
    r"|por que(?: e importante)?|detalhes|notas|observacoes|exemplos?|prazo|duracao|responsavel",
}
_PRIORITIES: dict[Priority, str] = {
    "high": r"high(?:est)?|critical|urgent|must(?: haves?)?|essential|p0|alta|critica|essencial|obrigatorio",
    "medium": r"medium|normal|should(?: haves?)?|p1|media|importante?",
    "low": r"low(?:est)?|could(?: haves?)?|nice to haves?|optional|stretch(?: goals?)?|p[2-9]|baixa|baja|opcional"
    r"|desejavel",
}
KIND_OF_DOCUMENT = re.compile(
    r"\(?\b(?:(?:product |software |project )?requirements?(?: document| doc| specification)|(?:product |project )?"
    r"requirements$|product requirements|prd|srs|feature specification|project brief|epic breakdown|implementation plan"
    r"|^tasks(?=:|$)|(?<= )specification$"
    r"|^(?:project|product) (?:title|name)(?=:)"
    r"|documento de requisitos(?: d[eo] produto)?)\b\)?(?: for\b)?|\(?\bv(?:ersion )?\d+(?:\.\d+)*\)?$",
    re.IGNORECASE,
)
_QUALIFIERS = re.compile(
    r"\b(?:the|our|key|core|main|primary|secondary|major|product|project|business|high level|detailed|executive"
    r"|current(?= tech)"
    r"|proposed|advanced|additional|other|basic|general|explicit(?:ly)?|target(?= audience)|development(?= [rmpt])"
    r"|(?:for |in )?(?:the )?(?:mvp|v\d+(?: \d+)?)|for now|principa(?:is|l|les)|(?:do|del) pro[jd]\w+)\b"
)
_PARTS = re.compile(r" (?:and|e|y) |[&/,]")
_ASIDE = re.compile(r"\([^()]*\)")
_PHASE = re.compile(
    r"(?:(?:phase|milestone|sprint|stage|release|iteration|weeks?|months?|version|fase|etapa|marco|semanas?|versao"
    r"|hito)"
    r" (?:\d+[a-z]?|[ivx]{1,4}|[a-e]|one|two|three|four|five|um|dois|tres)|v\d+|q[1-4])\b"
)
_NAMED_PHASE = re.compile(r"(?:post |pos )?mvp(?: requirements| features| phase)?|alpha|beta")
_NEVER_A_FEATURE = re.compile(
    r"overview|introduction|summary|assumptions|(?:\w+ )?questions|risks.*|glossary|appendix.*|success \w+|riscos"
    r"|(?:user )?personas|entities|visao geral|\w*\W?constraints|.*dependenc.*|.*stack|non ?functional.*|references"
    r"|(?:user )?stories|(?:functional )?requirements|edge cases|acceptance criteria|.* coverage map"
)
POSTPONED = re.compile(r"(?i)\b(?:later|futur[eoa]s?|deferred|parking lot|icebox)\b|未来|未來|향후")
NOTHING = re.compile(r"(?:none|n a|na|no|nothing|tbd|nenhuma?|ninguna|no dependencies)?")
FINISHED = re.compile(rf"{DONE}|built|feito|已[完实實][成现現]")
_KEYWORD = re.compile(
    r"(?:requirement|task|epic|capability|module|id|name|title|mandatory|us|p|n|a)"
    rf"|{NOTHING.pattern}|{FINISHED.pattern}"
)
_LONGEST_HEADING = 120


def _compile(patterns: dict[Meaning, str]) -> dict[Meaning, re.Pattern[str]]:
    return {meaning: re.compile(rf"\b(?:{without_accents(pattern)})\b") for meaning, pattern in patterns.items()}


_ROLE_PATTERNS = _compile(
    {role: "|".join(filter(None, [pattern, _OTHER_LANGUAGES.get(role)])) for role, pattern in _ROLES.items()}
)
_FACET_PATTERNS, _PRIORITY_PATTERNS = _compile(_FACETS), _compile(_PRIORITIES)


def _whole(patterns: dict[Meaning, re.Pattern[str]], words: str) -> Meaning | None:
    return next((meaning for meaning, pattern in patterns.items() if pattern.fullmatch(words)), None)


def _bare(text: str) -> str:
    return " ".join(_QUALIFIERS.sub(" ", fold(_ASIDE.sub(" ", text))).split())


@lru_cache(maxsize=1024)
def role_of(heading: str) -> Role | None:
    """Give the role that the whole heading names: "Key risks" has one, "Risk dashboard and alerts" has none."""
    if len(heading) > _LONGEST_HEADING:
        return None
    whole, parts = _whole(_ROLE_PATTERNS, _bare(heading)), _PARTS.split(heading.lower())
    roles = [_whole(_ROLE_PATTERNS, _bare(part)) for part in parts] if len(parts) > 1 else [None]
    # "Goals & non-goals" is not all out of scope.
    return roles[0] if all(roles) and whole in (None, Role.OUT_OF_SCOPE) else whole


def is_never_a_feature(heading: str) -> bool:
    """Tell "Risks" and "Tech stack" from "Goals" or "Metrics", which in a list of features may well be one."""
    return role_of(heading) is not None and bool(_NEVER_A_FEATURE.fullmatch(_bare(heading)))


def is_solution(heading: str) -> bool:
    return _bare(heading) == "solution"


@lru_cache(maxsize=1024)
def facet_of(label: str) -> Facet | None:
    return _whole(_FACET_PATTERNS, _bare(label)) if len(label) <= _LONGEST_HEADING else None


def priority_of(value: str) -> Priority | None:
    """Read a value such as "P0", "High priority" or "Must have (launch)"."""
    words = re.sub(r"\b(?:priority|prioridade?|features|requirements)\b", "", fold(value[:_LONGEST_HEADING])).split()
    for count in (len(words), 3, 2, 1):
        if priority := _whole(_PRIORITY_PATTERNS, " ".join(words[:count])):
            return priority
    return None


def is_priority(text: str) -> bool:
    """Whether text says nothing but a priority."""
    rest = fold(text[:_LONGEST_HEADING])
    for pattern in _PRIORITY_PATTERNS.values():
        rest = pattern.sub("", rest)
    fillers = {"priority", "prioridade", "prioridad", "features", "requirements"}
    return set(rest.split()) <= fillers and priority_of(text) is not None


def is_keyword(text: str) -> bool:
    """Whether text only says what kind of thing follows it, or what state that is in."""
    name = re.sub(r"\b\d{1,2}\b|[()]", "", text)
    return bool(role_of(name) or facet_of(name) or is_priority(text) or _KEYWORD.fullmatch(fold(name)))


def phase_mark(text: str) -> str:
    """Give the words that make text a phase's name, such as "phase 2" or "mvp", or nothing."""
    words = fold(text[:_LONGEST_HEADING])
    if found := _PHASE.match(words):
        minor = re.match(r"\W*[^\d]*\d+((?:\.\d+)+)", text[:_LONGEST_HEADING])
        return found[0] + (minor[1] if minor and found[0][-1].isdigit() else "")
    name = fold(re.split(r"[:(–—]| - ", text[:_LONGEST_HEADING], maxsplit=1)[0])
    return re.sub(r" (?:requirements|features|phase)$", "", name) if _NAMED_PHASE.fullmatch(name) else ""
