"""What each release stored, as `record_release.py` recorded it, opens whole with today's code."""

import base64
import gzip
import io
import json
from pathlib import Path

import numpy as np
import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from numpy.lib.recfunctions import rename_fields, repack_fields

from kt_plugin import api
from kt_plugin.engine.log import ANSWER
from kt_plugin.engine.model import Model
from kt_plugin.engine.replay import advance
from kt_plugin.engine.state import State, UnreadableState, progress_bytes
from kt_plugin.models import Attempt, Curriculum, Flag, Import, StudentState, Verdict
from tests.classes import START, assert_equals_replay, export, run
from tests.engine.builders import MIXED, assert_same_records
from tests.pages.browsing import body, readable_pages, words
from tests.upgrades import record_release

RELEASES = Path(__file__).parent / "releases"
# Each release's last migration.
MIGRATIONS = {"1.0.0": "0001_initial"}
# Their course has no trained model, so their partial credit is now evidence, and their figures are not the release's.
MARKED = "marked"

pytestmark = pytest.mark.parametrize("release", MIGRATIONS)


def recording(release):
    return json.loads(gzip.decompress((RELEASES / release / "site.json.gz").read_bytes()))


def load_tables(tables, migration):
    apps = MigrationExecutor(connection).loader.project_state(("kt_plugin", migration)).apps
    models = {label: User if label == "auth.User" else apps.get_model(label) for label in tables}
    with connection.constraint_checks_disabled(), transaction.atomic():
        for label, model in models.items():
            fields = {field.attname: field for field in model._meta.concrete_fields}
            rows = ({name: fields[name].to_python(value) for name, value in row.items()} for row in tables[label])
            model._base_manager.bulk_create(model(**row) for row in rows)
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)


@pytest.fixture
def site(live, settings, release):
    """The release's tables, upgraded by `migrate` and nothing else."""
    settings.SECRET_KEY = record_release.SECRET_KEY
    recorded = recording(release)
    call_command("migrate", "kt_plugin", MIGRATIONS[release], verbosity=0)
    try:
        load_tables(recorded["tables"], MIGRATIONS[release])
    finally:
        call_command("migrate", verbosity=0)
    return recorded


def comparable(rows, like):
    """The columns that the release had, as numbers where they are."""

    def value(cell):
        try:
            return round(float(cell), 5)
        except ValueError:
            return cell

    names = [name for name in like[0] if name not in ("status", "provisional")]
    return [[value(row[name]) for name in names] for row in rows if row["student"] != MARKED]


def assert_all_replayed():
    for stored in StudentState.objects.all():
        State.from_bytes(stored.memory)
    assert_equals_replay()


def test_a_site_reports_what_it_did_and_its_states_are_replayed_unasked(site, release):
    for course, found in record_release.reports().items():
        for kind, before in site["reports"][course].items():
            assert comparable(found[kind], before) == comparable(before, before), (course, kind)
    assert_all_replayed()

    now = json.loads(json.dumps(record_release.tables(), default=record_release.as_text))
    derived = {
        f"kt_plugin.{name}" for name in ("StudentState", "ErrorScore", "Flag", "Attempt", "Change", "ImportLock")
    }
    for label in site["tables"].keys() - derived:
        assert [
            {name: row[name] for name in old} for row, old in zip(now[label], site["tables"][label], strict=True)
        ] == site["tables"][label], label


def test_pins_verdicts_erasures_and_imports_still_hold(site, release):
    run("kt_train")
    assert_all_replayed()
    assert dict(Curriculum.objects.values_list("key", "active_version__number")) == {
        "pinned": 1,
        "trained": 2,
        "untrained": 1,
    }
    assert list(Verdict.objects.order_by("pk").values_list("decision", "note")) == [
        ("confirmed", "Asked, and it was haste."),
        ("dismissed", ""),
    ]
    run("kt_rollback", "--curriculum", "pinned", "--to", "2")

    old_file = io.BytesIO(b"student,problem,correct,timestamp\nsim-02,skill-01-q01,1,2025-09-01T09:00:00Z")
    api.import_file(course="trained", file=old_file)
    assert api.mastery(course="trained", student="sim-02") == {}

    regrade = Import.objects.filter(course__key="untrained").order_by("pk")[2]
    api.undo_import(course="untrained", import_id=regrade.pk)
    assert Attempt.objects.get(event_id="e0").mark == 0
    assert_all_replayed()


def test_stored_partial_credit_counts_even_before_a_replay(site, release):
    assert not Flag.objects.filter(problem__key="near-miss").exists()
    totals = StudentState.objects.filter(student__key=MARKED).values_list(
        "attempts", "right_answers", "errors", "total_score"
    )
    assert totals.get() == pytest.approx((13, 10, 1, 12.05))
    (row,) = (row for row in export("mastery", "untrained") if row["skill"] == "marks")
    assert (row["right"], row["mean_score"]) == ("2", "0.7875")
    assert totals.get() == pytest.approx((13, 10, 1, 12.05))


def test_a_live_answer_and_every_page_work_straight_away(site, release, client):
    attempt = api.record_attempt(
        course="pinned", student="sim-01", problem="skill-01-q01", correct=True, timestamp=START
    )
    assert attempt.probability is not None
    client.force_login(User.objects.create_superuser("administrator"))
    said = {}
    for url in readable_pages(attempt.course):
        response = client.get(url)
        assert response.status_code == 200, url
        said[url.split("/")[-2]] = words(body(response))
    assert "This version has no proficiency of its own" in said["health"]


def test_a_stored_state_is_never_misread(release):
    for row in recording(release)["tables"]["kt_plugin.StudentState"]:
        for column, read in (("memory", State.from_bytes), ("progress", progress_bytes)):
            with pytest.raises(UnreadableState):
                read(base64.b64decode(row[column]))


def test_a_stored_model_scores_a_log_as_it_did(release):
    model = Model.from_bytes(gzip.decompress((RELEASES / release / "model.npz.gz").read_bytes()))
    with np.load(RELEASES / release / "trace.npz") as recorded:
        answers, trace = rename_fields(recorded["answers"], {"correct": "score"}).astype(ANSWER), recorded["trace"]
    assert len(model.blend.network.outputs)
    assert len(model.detectors.forest.roots)
    assert_same_records(repack_fields(advance(model, MIXED, answers).trace[list(trace.dtype.names)]), trace)


def test_a_stored_model_takes_partial_credit_as_it_did_but_the_status_does_not(release):
    model = Model.from_bytes(gzip.decompress((RELEASES / release / "model.npz.gz").read_bytes()))
    with np.load(RELEASES / release / "trace.npz") as recorded:
        answers, trace = rename_fields(recorded["answers"], {"correct": "score"}).astype(ANSWER), recorded["trace"]
    answers["score"] = np.maximum(answers["score"], 0.9)
    replay = advance(Model.from_bytes(model.to_bytes()), MIXED, answers)
    for name in ("probability", "bkt", "pfa", "eikt", "mastery"):
        np.testing.assert_allclose(replay.trace[name], trace[name], atol=1e-9)
    rows = np.concatenate([state.progress() for state in replay.states.values()])
    assert (rows["proficiency"][rows["attempts"] >= 8] > 0.8).all()


def test_an_erasure_outlasts_a_new_secret_after_the_upgrade(site, release, settings):
    settings.SECRET_KEY = "another"
    old_file = io.BytesIO(b"student,problem,correct\nsim-02,skill-01-q01,1")
    assert api.import_file(course="trained", file=old_file).left_out == {"erased": 1}
