"""Which of our courses a key's statement is for."""

from kt_plugin.formats.xapi.statements import OutsideName, Statement
from kt_plugin.models import Course, XapiKey
from kt_plugin.services import outside

SITES_FOLLOWED = 20


class Router:
    """For one request, under the key's lock. Only an answer makes a course, or settles which one a key follows."""

    def __init__(self, key: XapiKey) -> None:
        self.key = key
        self._found: dict[tuple[OutsideName, bool], Course | None] = {}
        key.refresh_from_db(fields=["followed"])

    def course_of(self, statement: Statement) -> Course | None:
        if not (name := statement.course):
            return self.key.course
        asked = name, statement.answer is not None
        if asked not in self._found:
            route = self._of_course_key if self.key.course else self._of_site_key
            self._found[asked] = route(name, statement) if name.site else None
        return self._found[asked]

    def _of_site_key(self, name: OutsideName, statement: Statement) -> Course | None:
        if name.site != self.key.site:
            return None
        return outside.ensure_course(*name, statement.course_title) if statement.answer else outside.find_course(*name)

    def _of_course_key(self, name: OutsideName, statement: Statement) -> Course | None:
        """An LMS sends all of its courses with one key, and other classes' answers must not land in this one."""
        course, followed = self.key.course, self.key.followed
        if tied := outside.find_course(*name):
            return course if tied == course else None
        if course and course.outside_courses.filter(site=name.site).exists():
            return None
        if statement.answer and name.site not in followed and len(followed) < SITES_FOLLOWED:
            followed[name.site] = name.outside_id
            self.key.save(update_fields=["followed"])
        return course if followed.get(name.site) == name.outside_id or not statement.answer else None
