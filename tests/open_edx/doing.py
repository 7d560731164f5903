"""What people do on the platform, as the rows and signals that it leaves, in the order in which it leaves them."""

import json
from datetime import UTC, datetime, timedelta
from itertools import count

from course_action_state.models import CourseRerunState
from course_overviews.models import CourseOverview
from courseware.models import StudentModule
from django.contrib.auth.models import User
from lms.djangoapps.grades.signals.signals import PROBLEM_WEIGHTED_SCORE_CHANGED
from opaque_keys.edx.keys import CourseKey
from openedx.core.djangoapps.content.block_structure.api import PUBLISHED
from student.models import AnonymousUserId, CourseAccessRole, CourseEnrollment, UserProfile
from submissions.models import Score, ScoreSummary, StudentItem

START = datetime(2026, 3, 2, 9, tzinfo=UTC)
_minutes = count()


def person(name):
    user = User.objects.create_user(name.lower())
    UserProfile.objects.create(user=user, name=f"{name} Example")
    return user


class Run:
    def __init__(self, key="course-v1:Org+Maths+2026", title="Maths"):
        self.key = CourseKey.from_string(key)
        CourseOverview.objects.create(id=self.key, display_name=title)

    def block(self, name, kind="problem", subsection="adding"):
        keys = [
            self.key.make_usage_key(*each) for each in ((kind, name), ("vertical", name), ("sequential", subsection))
        ]
        PUBLISHED[self.key].parents |= {keys[0]: keys[1], keys[1]: keys[2]}
        PUBLISHED[self.key].names |= {key: key.block_id.title() for key in keys}
        return keys[0]

    def enrol(self, user):
        return CourseEnrollment.objects.create(user=user, course_id=self.key)

    def grant(self, user, role="staff"):
        return CourseAccessRole.objects.create(user=user, org=self.key.org, course_id=self.key, role=role)

    def rerun(self, key, outcome="succeeded"):
        record = CourseRerunState.objects.create(source_course_key=self.key, course_key=key, state="in_progress")
        copy = Run(key)
        record.state = outcome
        record.save()
        return copy


class Work:
    """One learner's, on one block."""

    def __init__(self, user, block, out_of=4):
        self.user, self.block, self.out_of = user, block, out_of

    @property
    def module(self):
        keys = {"student": self.user, "course_id": self.block.course_key, "module_state_key": self.block}
        return StudentModule.objects.get_or_create(**keys, module_type=self.block.block_type)[0]

    @property
    def state(self):
        return json.loads(self.module.state or "{}")

    def save_state(self, **fields):
        module = self.module
        module.state = json.dumps(self.state | fields)
        module.save()

    def _announce(self, table):
        keys = {"user_id": self.user.pk, "course_id": str(self.block.course_key), "usage_id": str(self.block)}
        PROBLEM_WEIGHTED_SCORE_CHANGED.send(None, **keys, score_db_table=table)

    def _score(self, points):
        return {"raw_earned": points, "raw_possible": self.out_of}

    def grade(self, points, **fields):
        module = self.module
        module.grade, module.max_grade = points, self.out_of
        module.save()
        self._announce("csm")
        self.save_state(score=self._score(points), **fields)

    def submit(self, points, keep=lambda all_points: all_points[-1]):
        history = [*self.state.get("score_history", ()), [points, self.out_of]]
        time = f"{START + timedelta(minutes=next(_minutes)):%Y-%m-%dT%H:%M:%SZ}"
        fields = {"done": True, "attempts": self.state.get("attempts", 0) + 1, "last_submission_time": time}
        self.grade(keep([earned for earned, _possible in history]), score_history=history, **fields)

    def rescore(self, *points):
        self.grade(points[-1], score_history=[[each, self.out_of] for each in points])

    def save_draft(self, points):
        self.save_state(score=self._score(points))

    def press_reset(self):
        self.grade(0, done=False)

    def reset_attempts(self):
        self.save_state(attempts=0, score_history=[])

    def assess(self, points, out_of):
        anonymous = f"anonymous{self.user.pk}"
        AnonymousUserId.objects.get_or_create(
            user=self.user, course_id=self.block.course_key, anonymous_user_id=anonymous
        )
        keys = {"student_id": anonymous, "course_id": str(self.block.course_key), "item_id": str(self.block)}
        item = StudentItem.objects.get_or_create(**keys)[0]
        score = Score.objects.create(points_earned=points, points_possible=out_of)
        ScoreSummary.objects.update_or_create(student_item=item, defaults={"latest": score})
        self._announce("submissions")
