"""The pages' addresses. `urlpatterns` is the mount outside the admin; `admin.py` makes the one inside it."""

from django.urls import URLPattern, URLResolver, include, path

from kt_plugin.pages import signin
from kt_plugin.pages.uploads.urls import urlpatterns as upload_pages
from kt_plugin.pages.views import (
    changes,
    courses,
    flags,
    grid,
    health,
    overview,
    parameters,
    platform,
    practice_set,
    problems,
    progress,
    questions,
    sections,
    skill_map,
    skills,
    student,
    students,
    suggestions,
    summary,
    xapi,
)

COURSE_PAGES: list[URLPattern | URLResolver] = [
    path("", overview.overview, name="overview"),
    path("changes/", changes.changes, name="changes"),
    path("sections/", sections.sections, name="sections"),
    path("grid/", grid.grid, name="grid"),
    path("skills/", skills.skills, name="skills"),
    path("skills/map/", skill_map.skill_map, name="skill_map"),
    path("skills/map/arrange/", skill_map.arrange, name="arrange_map"),
    path("skills/map/skill/", skill_map.save_skill, name="map_skill"),
    path("skills/map/units/add/", skill_map.add_unit, name="add_unit"),
    path("skills/map/units/save/", skill_map.save_unit, name="save_unit"),
    path("skills/map/units/delete/", skill_map.delete_unit, name="delete_unit"),
    path("skills/map/upload/", skill_map.upload, name="upload_map"),
    path("skills/<int:pk>/", skills.skill, name="skill"),
    path("skills/<int:pk>/practice/", practice_set.practice, name="practice_set"),
    path("skills/<int:pk>/rename/", skills.rename_skill, name="rename_skill"),
    path("skills/<int:pk>/merge/", skills.merge_skill, name="merge_skill"),
    path("skills/<int:pk>/delete/", skills.delete_skill, name="delete_skill"),
    path("students/", students.students, name="students"),
    path("students/<int:pk>/", student.student, name="student"),
    path("students/<int:pk>/answers/", student.answers, name="answers"),
    path("students/<int:pk>/summary/", summary.summary, name="summary"),
    path("students/<int:pk>/manage/", students.manage, name="manage_student"),
    path("students/<int:pk>/rename/", students.rename, name="rename_student"),
    path("students/<int:pk>/active/", students.set_active, name="set_active"),
    path("students/<int:pk>/move/", students.move, name="move_student"),
    path("students/<int:pk>/merge/", students.merge, name="merge_student"),
    path("students/<int:pk>/erase/", students.erase, name="erase_student"),
    path("flags/", flags.flags, name="flags"),
    path("flags/review/", flags.review, name="review_flags"),
    path("problems/", problems.problems, name="problems"),
    path("problems/tag/", problems.tag, name="tag_problems"),
    path("problems/titles/", problems.retitle, name="retitle_problems"),
    path("problems/<int:pk>/", questions.problem, name="problem"),
    path("problems/<int:pk>/aside/", questions.set_aside, name="set_aside"),
    path("quizzes/", questions.quiz_list, name="quizzes"),
    path("quizzes/<int:pk>/", questions.quiz, name="quiz"),
    path("problems/suggestions/", suggestions.suggestions, name="suggestions"),
    path("problems/suggestions/accept/", suggestions.accept, name="accept_suggestion"),
    path("health/", health.health, name="health"),
    path("health/parameters/", parameters.parameters, name="parameters"),
    path("health/retrain/", health.retrain, name="retrain"),
    path("health/pin/", health.pin, name="pin"),
    path("health/versions/<int:pk>/use/", health.roll_back, name="roll_back"),
    path("settings/", courses.settings, name="settings"),
    path("settings/title/", courses.rename, name="rename_course"),
    path("settings/criterion/", courses.set_criterion, name="set_criterion"),
    path("settings/archive/", courses.archive, name="archive"),
    path("settings/delete/", courses.delete, name="delete_course"),
    path("settings/content/", courses.move, name="move_course"),
    path("settings/instructors/add/", courses.add_instructor, name="add_instructor"),
    path("settings/instructors/remove/", courses.remove_instructor, name="remove_instructor"),
    path("settings/email/", courses.set_weekly_email, name="set_weekly_email"),
    path("settings/xapi/add/", xapi.make_key, name="make_xapi_key"),
    path("settings/xapi/revoke/", xapi.revoke_key, name="revoke_xapi_key"),
    path("settings/platform/", platform.update, name="update_platform"),
    path("settings/gradebook.csv", courses.download_gradebook, name="gradebook"),
    path("settings/export/<slug:kind>.csv", courses.export, name="export"),
    *upload_pages,
]


def pages(course_prefix: str) -> list[URLPattern | URLResolver]:
    return [
        path("", courses.home, name="home"),
        path("progress/", progress.progress, name="progress"),
        path("progress/<int:course>/", progress.progress, name="progress_in"),
        path(f"{course_prefix}names/", courses.show_names, name="show_names"),
        path(f"{course_prefix}new/", courses.new_course, name="new_course"),
        path(f"{course_prefix}<int:course>/", include(COURSE_PAGES)),
    ]


app_name = "kt_pages"
urlpatterns = [
    *pages("courses/"),
    path("sign-in/", signin.sign_in, name="sign_in"),
    path("sign-out/", signin.sign_out, name="sign_out"),
]
