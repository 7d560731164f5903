"""A training run: fit if there is new data, then replay the students in chunks. Any step can safely run again."""

from django.db.models import F, Max, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from kt_plugin.engine.storage import DamagedModel
from kt_plugin.models import Attempt, Curriculum, RunOutcome, RunStatus, Student, TrainingRun, sql
from kt_plugin.models.changes import run_finished
from kt_plugin.models.versions import load_model
from kt_plugin.services import workers
from kt_plugin.services.states import rebuilding, store
from kt_plugin.services.training import leases, versions
from kt_plugin.services.training.fingerprints import fingerprint


def _students(curriculum: int) -> QuerySet[Student]:
    return Student.objects.filter(course__curriculum=curriculum)


def _has_attempts(curriculum: Curriculum) -> bool:
    return Attempt.objects.filter(course__curriculum=curriculum).exists()


def _is_damaged(curriculum: Curriculum) -> bool:
    try:
        load_model(curriculum.active_version_id)
    except DamagedModel:
        return True
    return False


def check_for_work(curriculum: Curriculum) -> bool:
    """Whether there is new data, or work that an earlier run left. If not, notes that the curriculum is up to date."""
    due = (
        (curriculum.fingerprint != fingerprint(curriculum.pk) if curriculum.fingerprint else _has_attempts(curriculum))
        or _is_damaged(curriculum)
        or (not curriculum.pinned and versions.serves_undone(curriculum.pk))
        or curriculum.lease_run is not None
        or rebuilding.behind(_students(curriculum.pk)).exists()
    )
    if not due:
        Curriculum.objects.filter(pk=curriculum.pk).update(checked_at=timezone.now())
    return due


def request_training(curriculum: Curriculum) -> None:
    """Retrain whether or not there is new data: on a worker, or else here and now."""
    workers.submit(train, curriculum.pk, True)


def train(curriculum_id: int, force: bool = False, spread: bool = True) -> TrainingRun:
    """Run one curriculum's nightly job. With `spread`, workers take the chunks, and the last one ends the run."""
    run = leases.start_run(curriculum_id)
    with leases.working_on(run):
        _fit(run, force)
        sizes = rebuilding.log_sizes(rebuilding.behind(_students(curriculum_id)).values_list("pk", flat=True))
        chunks = list(rebuilding.chunks(sizes))
        spread = spread and len(chunks) > 1
        for chunk in chunks:
            if spread:
                with sql.atomic():
                    store.mark_waiting(chunk)
            spread = spread and workers.send(rebuild_chunk, run.pk, chunk)
            if not spread and leases.renew(run):
                rebuilding.replay_students(chunk)
        if not spread:
            _finish(run)
    run.refresh_from_db()
    return run


def rebuild_chunk(run_id: int, students: list[int]) -> None:
    """Replay those of the students who are still behind, which is right even if a later run has taken over."""
    if not (run := TrainingRun.objects.filter(pk=run_id).first()):
        return
    leases.renew(run)
    with leases.working_on(run):
        everyone = _students(run.curriculum_id)
        left = rebuilding.behind(everyone.filter(pk__in=students))
        rebuilding.replay_students(list(left.values_list("pk", flat=True)))
        if not everyone.filter(state__epoch__lt=F("course__curriculum__epoch")).exists():
            _finish(run)


def _finish(run: TrainingRun) -> None:
    versions.prune(run.curriculum_id)
    leases.end_run(run, RunStatus.DONE)
    run_finished.send_robust(TrainingRun, curriculum=run.curriculum_id)


def _fit(run: TrainingRun, force: bool) -> None:
    curriculum = Curriculum.objects.get(pk=run.curriculum_id)
    # Taken before the log is read, so that whatever arrives during the run counts as new tomorrow.
    seen = fingerprint(curriculum.pk)
    changed = seen != curriculum.fingerprint
    version = None
    run.outcome = RunOutcome.UNCHANGED
    if curriculum.pinned:
        run.reason = _("The current version is pinned.")
    elif not _has_attempts(curriculum):
        run.reason = _("There are no answers to learn from.")
    elif not (changed or force or _is_damaged(curriculum)):
        run.reason = _("There is no new data.")
    else:
        from kt_plugin.services.training.fitting import fit_curriculum  # Loads scikit-learn and numba.

        judgement, counts, version = fit_curriculum(curriculum)
        run.outcome, run.reason, run.scores = judgement
        run.attempts, run.students = counts["attempts"], counts["students"]

    with sql.writing():
        # A change may have sent no signal, so everyone is replayed even when the model stays.
        if not leases.held_by(run).update(fingerprint=seen, epoch=F("epoch") + int(changed)):
            return
        if version and leases.held_by(run).filter(pinned=True).exists():
            run.outcome, run.reason = RunOutcome.UNCHANGED, _("A version was pinned during the run.")
        elif version:
            version.number = 1 + (curriculum.versions.aggregate(last=Max("number"))["last"] or 0)
            version.save()
            versions.activate(version)
            run.version = version
        elif leases.held_by(run).filter(pinned=False).exists() and versions.serves_undone(curriculum.pk):
            leases.held_by(run).update(active_version=None, epoch=F("epoch") + 1)
            run.reason += " " + _("The last model had learnt from an undone upload, so the starting values are in use.")
        run.status = RunStatus.REBUILDING
        run.save()
