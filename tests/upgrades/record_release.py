"""Records what a release stores, and what it then reports, for `test_releases.py` to open with today's code.

Run it from the top of a checkout of the release, and name a folder for it beside this file:

    PYTHONPATH=. python path/to/record_release.py path/to/releases/1.0.0
"""

import base64
import gzip
import io
import json
import os
import sys
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

SECRET_KEY = "only for the stored test site"
AT = datetime(2025, 11, 1, tzinfo=UTC)
COURSES = ("pinned", "trained", "untrained")
# A sum of ten 0.1s, a mostly right answer and a mostly wrong one.
MARKS = (0.9999999999999999, 0.9, 0.25)


def quiz_file(first_mark):
    rows = [f"marked,m{n},marks,{mark},2025-10-0{n + 1}T09:00:00Z,e{n}" for n, mark in enumerate([first_mark, *MARKS])]
    return io.BytesIO("\n".join(["student,problem,skills,score,timestamp,event_id", *rows]).encode())


def build_site():
    from django.contrib.auth.models import User

    from kt_plugin import api
    from kt_plugin.engine.simulate import simulate
    from kt_plugin.models import Flag
    from kt_plugin.services.verdicts import give_verdict
    from tests.classes import answer, run

    teacher = User.objects.create_user("teacher")
    for seed, course in enumerate(COURSES):
        api.add_instructor(course=course, user=teacher)
        log = simulate(students=(10, 4, 2)[seed], skills=2, answers_per_skill=10, seed=seed).log
        api.import_file(
            course=course, file=io.BytesIO(log.drop(columns=["known", "cause"]).to_csv(index=False).encode())
        )
    run("kt_train", "--curriculum", "pinned")
    answer("1011", "pinned", "late-joiner", skills=("skill-01",))
    run("kt_train", "--curriculum", "pinned")
    run("kt_rollback", "--curriculum", "pinned", "--to", "1")
    run("kt_train", "--curriculum", "trained")
    first, second = Flag.objects.filter(student__course__key="pinned").order_by("pk")[:2]
    give_verdict([first], "confirmed", note="Asked, and it was haste.", user=teacher)
    give_verdict([second], "dismissed", user=teacher)
    api.erase_student(course="trained", student="sim-02")
    api.import_file(course="untrained", file=quiz_file(0))
    api.import_file(course="untrained", file=quiz_file(MARKS[0]), regrade=True)
    answer("1" * 8, "untrained", "marked", skills=("sure",))
    api.record_attempt(course="untrained", student="marked", problem="near-miss", skills=["sure"], score=0.9)
    assert Flag.objects.filter(problem__key="near-miss").exists()


def reports():
    """What users read, by course."""
    from kt_plugin import api
    from tests.classes import export

    found = {
        course: {kind: export(kind, course) for kind in ("attempts", "mastery", "carelessness")} for course in COURSES
    }
    for course in COURSES:
        table = api.predict_many(course=course, problems=["skill-01-q01", "skill-02-q03"], at=AT)
        found[course]["predictions"] = [
            {name: getattr(each, name) for name in ("student", "problem", "probability", "bkt", "pfa", "eikt")}
            for each in table
        ]
    return found


def tables():
    from django.apps import apps

    models = [apps.get_model("auth.User"), *apps.get_app_config("kt_plugin").get_models(include_auto_created=True)]
    return {model._meta.label: list(model._base_manager.order_by("pk").values()) for model in models}


def as_text(value):
    return value.isoformat() if isinstance(value, datetime) else base64.b64encode(value).decode()


def record_model(folder):
    """One with every part fitted, which takes more answers than a small site has; and what it makes of a log."""
    from kt_plugin.engine.replay import advance
    from tests.engine.builders import MIXED, mixed_log, mixed_model

    answers = mixed_log(1)
    (folder / "model.npz.gz").write_bytes(gzip.compress(mixed_model().to_bytes(), mtime=0))
    np.savez_compressed(folder / "trace.npz", answers=answers, trace=advance(mixed_model(), MIXED, answers).trace)


def main(folder):
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    import django
    from django.db import connection
    from django.test import override_settings

    django.setup()
    folder.mkdir(parents=True, exist_ok=True)
    name = connection.creation.create_test_db(verbosity=0)
    try:
        with override_settings(SECRET_KEY=SECRET_KEY):
            build_site()
            site = {"tables": tables(), "reports": reports()}
    finally:
        connection.creation.destroy_test_db(name, verbosity=0)
    (folder / "site.json.gz").write_bytes(gzip.compress(json.dumps(site, default=as_text).encode(), mtime=0))
    record_model(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
