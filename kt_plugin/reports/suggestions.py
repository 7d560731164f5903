"""Skills that a problem may practise, going by its text. Nothing is stored."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Count, F, Window
from django.db.models.functions import RowNumber

from kt_plugin.engine.suggestions import UNSPACED, Example, best_skills
from kt_plugin.formats import keys
from kt_plugin.models import Problem, Skill
from kt_plugin.reports.mastery import SkillName
from kt_plugin.reports.problems import TAGS

SUGGESTED, MOST_SUGGESTED = 3, 20
# The regression's memory grows with the square of their sum.
MOST_SKILLS, MOST_EXAMPLES = 1500, 1500
# Leaves room for problems with several skills, and for those with no wording.
MOST_TAGS = 4 * MOST_EXAMPLES

_NUMBER = r"[\s.#_-]{0,3}\d+(?:\.\d+)*(?: ?\([a-z]{1,4}\)|[a-z])?(?!\w)"
_QUESTION = r"\b(?:q|qn|qu|question|item|problem|task|exercise|part|no)" + _NUMBER
NUMBERING = re.compile(rf"{_QUESTION}|\b(?:quiz|test|exam|homework|week|unit|chapter|lesson|section){_NUMBER}", re.I)
QUIZ_AND_NUMBER = re.compile(rf".*[:|] {_QUESTION}", re.I | re.S)
# "Frage 3" or "第3题": a label in any language.
WORD_AND_NUMBER = re.compile(rf"[^\d\s:+*/^=]{{0,12}}{_NUMBER}\W*|第\s?\w{{1,3}}\s?[题題問问]", re.I)
WORD = re.compile(r"(?<!\d)[^\W\d_]{3}|[^\x00-\u08ff]{2}")
ARITHMETIC = re.compile(r"[\w)]\s*[+*/^=<>\u00d7\u00f7\u2212]\s*[-\w(?]|\w\s+[-x]\s+\d|[\u221a%]")


@dataclass(frozen=True, slots=True)
class Suggestion:
    skill: str
    skill_title: str
    # From 0 to 1. It ranks the skills, and is not a probability.
    score: float


def wording(key: str, title: str) -> str:
    """What a problem asks, or "" if it is only a label, whose likeness to another would say nothing of its skills."""
    parts = keys.split(key)
    if title in ("", key, ": ".join(parts)):
        # An import's own title starts with the quiz's name. A key with no space in it is an id.
        title = parts[-1] if len(parts) > 1 or " " in key or UNSPACED.search(key) else ""
    text = "" if QUIZ_AND_NUMBER.fullmatch(title) else NUMBERING.sub(" ", title).strip()
    return text if ARITHMETIC.search(text) or (WORD.search(text) and not WORD_AND_NUMBER.fullmatch(text)) else ""


def _skills(curriculum: int) -> dict[int, SkillName]:
    """Of too many, the most used."""
    skills = Skill.objects.filter(curriculum=curriculum)
    if skills.count() > MOST_SKILLS:
        skills = skills.annotate(uses=Count("problems")).order_by("-uses", "-pk")
    found = sorted(skills.values_list("pk", "key", "title")[:MOST_SKILLS])
    return {pk: SkillName(key, title or key) for pk, key, title in found}


def _examples(curriculum: int, skills: Sequence[int], apart_from: Sequence[int]) -> list[Example]:
    """Tagged problems that have a wording. Of too many, each skill's latest in turn."""
    tags = TAGS.filter(problem__curriculum=curriculum, problem__hidden=False).exclude(problem__in=apart_from)
    turn = Window(RowNumber(), partition_by=F("skill"), order_by=F("problem").desc())
    in_turn = tags.annotate(turn=turn).order_by("turn", "skill_id").values_list("problem", flat=True)
    candidates = list(dict.fromkeys(in_turn[:MOST_TAGS]))
    # Not in the query above, where the database would sort every title.
    named = Problem.objects.filter(pk__in=candidates).values_list("pk", "key", "title")
    texts = {pk: wording(key, title) for pk, key, title in named}
    chosen = [pk for pk in candidates if texts.get(pk)][:MOST_EXAMPLES]
    places, tagged = {pk: place for place, pk in enumerate(skills)}, defaultdict(list)
    for problem, skill in TAGS.filter(problem__in=chosen).values_list("problem", "skill"):
        if skill in places:
            tagged[problem].append(places[skill])
    return [Example(texts[pk], tagged[pk]) for pk in chosen]


def suggest_skills(problems: Sequence[Problem], count: int = SUGGESTED) -> dict[int, list[Suggestion]]:
    """By id, best first, for those that have a wording. They share a curriculum, and their own tags play no part."""
    questions = {each.pk: text for each in problems if (text := wording(each.key, each.title))}
    if not questions:
        return {}
    curriculum = problems[0].curriculum_id
    skills = _skills(curriculum)
    names, examples = list(skills.values()), _examples(curriculum, list(skills), list(questions))
    # A skill that is known only by a number must not match every number in a question.
    texts = [name.title if any(map(str.isalpha, name.title)) else "" for name in names]
    best = best_skills(list(questions.values()), texts, examples, count)
    return {
        pk: [Suggestion(*names[place], score) for place, score in ranked]
        for pk, ranked in zip(questions, best, strict=True)
    }
