"""Gives a problem its title, and its subsection as a skill. After that, both are the instructors' to change."""

import logging
from collections.abc import Collection
from functools import cached_property
from typing import Any

from kt_plugin import limits
from kt_plugin.models import Course, Problem, Skill, sql
from kt_plugin.services import content, courses
from kt_plugin.services.content import ProblemKey

logger = logging.getLogger("kt_plugin")


def key_of(block: Any) -> str:
    """The part of a block's key that reruns share. A tilde could run into the separator of skills."""
    return f"{block.block_type}@{block.block_id}".replace("~", "%7E")


def clean_title(text: str | None) -> str:
    return " ".join((text or "").replace("\0", "").split())[: limits.TITLE_LENGTH]


class Outline:
    def __init__(self, course: Any) -> None:
        self.course = course

    @cached_property
    def _blocks(self) -> Any:
        """The published course. It is large, so it is read only for a problem that needs it."""
        from openedx.core.djangoapps.content.block_structure.api import get_course_in_cache

        try:
            return get_course_in_cache(self.course)
        except Exception:
            logger.exception("Could not read the outline of %s. Its new problems have no skills yet.", self.course)
            return None

    def _subsection(self, block: Any) -> Any:
        while parents := self._blocks.get_parents(block):
            if (block := parents[0]).block_type == "sequential":
                return block
        return None

    def describe(self, course: Course, answered: Collection[Any]) -> None:
        """Only answered problems are stored, so that none is seen here before learners can see it there."""
        known = content.find_problems(course.curriculum_id, [ProblemKey(key_of(block)) for block in answered])
        tagged = content.read_tags(known.values())
        bare = [block for block in answered if known.get(ProblemKey(key_of(block))) not in tagged]
        if not bare or self._blocks is None:
            return
        if subsections := {block: found for block in bare if (found := self._subsection(block))}:
            sql.retrying(lambda: self._store(course, subsections))

    def _store(self, course: Course, subsections: dict[Any, Any]) -> None:
        courses.lock_courses([course.pk])
        course.refresh_from_db(fields=["curriculum"])
        offers = [(ProblemKey(key_of(block)), (key_of(subsection),)) for block, subsection in subsections.items()]
        content.ensure_problems(course.curriculum_id, offers)
        for model, blocks in ((Problem, set(subsections)), (Skill, set(subsections.values()))):
            for block in blocks:
                untitled = model.objects.filter(curriculum=course.curriculum_id, key=key_of(block), title="")
                untitled.update(title=clean_title(self._blocks.get_xblock_field(block, "display_name")))
