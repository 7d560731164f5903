from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import kt_plugin.models.fields


def leave_states_uncompressed(apps: Any, schema_editor: Any) -> None:
    """PostgreSQL would compress these on every answer, which is slow and saves little."""
    if schema_editor.connection.vendor == "postgresql":
        for column in ("memory", "progress"):
            schema_editor.execute(f"ALTER TABLE kt_plugin_studentstate ALTER COLUMN {column} SET STORAGE EXTERNAL")


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Attempt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("correct", models.BooleanField(verbose_name="correct")),
                (
                    "score",
                    models.FloatField(
                        blank=True, help_text="Between 0 and 1.", null=True, verbose_name="partial credit"
                    ),
                ),
                (
                    "timestamp",
                    models.DateTimeField(blank=True, default=django.utils.timezone.now, null=True, verbose_name="time"),
                ),
                (
                    "duration",
                    models.FloatField(blank=True, help_text="In seconds.", null=True, verbose_name="duration"),
                ),
                (
                    "attempt_number",
                    models.PositiveSmallIntegerField(blank=True, null=True, verbose_name="attempt number"),
                ),
                (
                    "hints",
                    models.PositiveSmallIntegerField(blank=True, null=True, verbose_name="hints before the answer"),
                ),
                (
                    "event_id",
                    kt_plugin.models.fields.KeyField(blank=True, max_length=600, null=True, verbose_name="event id"),
                ),
                ("origin", kt_plugin.models.fields.KeyField(editable=False, max_length=600, null=True)),
                ("origin_digest", models.BigIntegerField(editable=False, null=True)),
                (
                    "probability",
                    models.FloatField(editable=False, null=True, verbose_name="predicted before the answer"),
                ),
                ("retry", models.BooleanField(default=False, editable=False, verbose_name="retry")),
                (
                    "pending",
                    models.PositiveSmallIntegerField(
                        choices=[(0, "No"), (1, "Live"), (2, "Bulk")], default=2, editable=False
                    ),
                ),
            ],
            options={
                "verbose_name": "attempt",
                "verbose_name_plural": "attempts",
            },
        ),
        migrations.CreateModel(
            name="Course",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", kt_plugin.models.fields.KeyField(max_length=600, verbose_name="key")),
                ("title", models.CharField(blank=True, max_length=600, verbose_name="title")),
                ("archived", models.BooleanField(default=False, verbose_name="archived")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "instructors",
                    models.ManyToManyField(
                        blank=True, related_name="kt_courses", to=settings.AUTH_USER_MODEL, verbose_name="instructors"
                    ),
                ),
            ],
            options={
                "verbose_name": "course",
                "verbose_name_plural": "courses",
            },
        ),
        migrations.CreateModel(
            name="Curriculum",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", kt_plugin.models.fields.KeyField(max_length=600, verbose_name="key")),
                ("title", models.CharField(blank=True, max_length=600, verbose_name="title")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("pinned", models.BooleanField(default=False, editable=False)),
                ("epoch", models.IntegerField(default=0, editable=False)),
                ("fingerprint", models.CharField(blank=True, editable=False, max_length=64)),
                ("checked_at", models.DateTimeField(editable=False, null=True)),
                ("lease_run", models.BigIntegerField(editable=False, null=True)),
                ("lease_until", models.DateTimeField(editable=False, null=True)),
            ],
            options={
                "verbose_name": "curriculum",
                "verbose_name_plural": "curricula",
                "permissions": [
                    ("change_shared_curriculum", "Can change a curriculum that other people's courses use")
                ],
            },
        ),
        migrations.CreateModel(
            name="Erasure",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("secret_check", models.CharField(max_length=16)),
                ("erased_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Student",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", kt_plugin.models.fields.KeyField(max_length=600, verbose_name="key")),
                ("name", models.CharField(blank=True, max_length=600, verbose_name="name")),
                ("active", models.BooleanField(default=True, verbose_name="active")),
            ],
            options={
                "verbose_name": "student",
                "verbose_name_plural": "students",
            },
        ),
        migrations.CreateModel(
            name="ErrorScore",
            fields=[
                (
                    "attempt",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="error_score",
                        serialize=False,
                        to="kt_plugin.attempt",
                    ),
                ),
                ("contextual_slip", models.FloatField(null=True)),
                ("ml_slip", models.FloatField(null=True)),
                ("bkfc", models.FloatField(null=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="ImportLock",
            fields=[
                (
                    "course",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="kt_plugin.course",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="attempt",
            name="course",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                editable=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="attempts",
                to="kt_plugin.course",
            ),
        ),
        migrations.AddField(
            model_name="course",
            name="curriculum",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="courses", to="kt_plugin.curriculum"
            ),
        ),
        migrations.CreateModel(
            name="Import",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[("answers", "Answers"), ("roster", "Roster"), ("qmatrix", "Skill tags")],
                        default="answers",
                        max_length=10,
                    ),
                ),
                ("file_name", models.CharField(blank=True, max_length=600)),
                ("quiz", models.TextField(blank=True)),
                ("digest", models.CharField(blank=True, max_length=64)),
                ("outcome", models.JSONField(default=dict)),
                ("last_attempt", models.BigIntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("undone_at", models.DateTimeField(null=True)),
                (
                    "course",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="imports", to="kt_plugin.course"
                    ),
                ),
                (
                    "created_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "import",
                "verbose_name_plural": "imports",
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="attempt",
            name="imported_by",
            field=models.ForeignKey(
                db_constraint=False,
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="attempts",
                to="kt_plugin.import",
            ),
        ),
        migrations.CreateModel(
            name="ModelVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField(verbose_name="number")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="trained")),
                ("provisional", models.BooleanField(default=False, verbose_name="provisional")),
                ("parameters", models.BinaryField()),
                ("scores", models.JSONField(default=dict)),
                ("attempts", models.BigIntegerField(default=0)),
                ("students", models.IntegerField(default=0)),
                ("last_attempt", models.BigIntegerField(default=0)),
                ("saw_held_out", models.BooleanField(default=True)),
                (
                    "curriculum",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="kt_plugin.curriculum",
                    ),
                ),
            ],
            options={
                "verbose_name": "model version",
                "verbose_name_plural": "model versions",
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="curriculum",
            name="active_version",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="kt_plugin.modelversion",
            ),
        ),
        migrations.CreateModel(
            name="Overlap",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("first", models.BigIntegerField()),
                ("last", models.BigIntegerField()),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="overlaps", to="kt_plugin.import"
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Problem",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", kt_plugin.models.fields.KeyField(max_length=600, verbose_name="key")),
                ("title", models.CharField(blank=True, max_length=600, verbose_name="title")),
                ("hidden", models.BooleanField(default=False, editable=False)),
                (
                    "input_type",
                    models.CharField(
                        blank=True,
                        choices=[("text", "Typed"), ("choice", "Multiple choice"), ("other", "Other")],
                        max_length=10,
                        verbose_name="input type",
                    ),
                ),
                (
                    "actions",
                    models.CharField(
                        blank=True,
                        choices=[("one", "One"), ("multiple", "Several")],
                        max_length=10,
                        verbose_name="actions required",
                    ),
                ),
                (
                    "gaming",
                    models.CharField(
                        blank=True,
                        choices=[("limited", "Limited"), ("multiple", "Feedback allows repeated guesses")],
                        max_length=10,
                        verbose_name="gaming option",
                    ),
                ),
                (
                    "curriculum",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="problems",
                        to="kt_plugin.curriculum",
                    ),
                ),
            ],
            options={
                "verbose_name": "problem",
                "verbose_name_plural": "problems",
            },
        ),
        migrations.AddField(
            model_name="attempt",
            name="problem",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="attempts",
                to="kt_plugin.problem",
            ),
        ),
        migrations.CreateModel(
            name="Skill",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", kt_plugin.models.fields.KeyField(max_length=600, verbose_name="key")),
                ("title", models.CharField(blank=True, max_length=600, verbose_name="title")),
                (
                    "curriculum",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="skills",
                        to="kt_plugin.curriculum",
                    ),
                ),
            ],
            options={
                "verbose_name": "skill",
                "verbose_name_plural": "skills",
            },
        ),
        migrations.AddField(
            model_name="problem",
            name="skills",
            field=models.ManyToManyField(
                blank=True, related_name="problems", to="kt_plugin.skill", verbose_name="skills"
            ),
        ),
        migrations.CreateModel(
            name="StagedUpload",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[("answers", "Answers"), ("roster", "Roster"), ("qmatrix", "Skill tags")],
                        default="answers",
                        max_length=10,
                    ),
                ),
                ("file_name", models.CharField(blank=True, max_length=600)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("choices", models.JSONField(default=dict)),
                ("dry_run", models.BooleanField(default=True)),
                ("job", models.IntegerField(default=0)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting for a worker"),
                            ("running", "Running"),
                            ("previewed", "Previewed"),
                            ("refused", "Refused"),
                            ("done", "Done"),
                        ],
                        default="waiting",
                        max_length=10,
                    ),
                ),
                ("step", models.CharField(blank=True, max_length=10)),
                ("progress", models.FloatField(default=0)),
                ("heard_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("result", models.JSONField(default=dict)),
                (
                    "course",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="kt_plugin.course"
                    ),
                ),
                (
                    "created_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="StudentState",
            fields=[
                (
                    "student",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="state",
                        serialize=False,
                        to="kt_plugin.student",
                    ),
                ),
                ("epoch", models.IntegerField(default=0)),
                ("stale", models.BooleanField(default=False)),
                ("revision", models.BigIntegerField(default=0)),
                ("attempts", models.IntegerField(default=0)),
                ("right_answers", models.IntegerField(default=0)),
                ("last_time", models.FloatField(null=True)),
                ("progress", models.BinaryField(default=b"")),
                ("memory", models.BinaryField(default=b"")),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="student",
            name="course",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="students",
                to="kt_plugin.course",
            ),
        ),
        migrations.AddField(
            model_name="student",
            name="user",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="kt_students",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.CreateModel(
            name="Listing",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("mapping", models.CharField(max_length=150)),
                ("row", models.CharField(max_length=255)),
                (
                    "course",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="kt_plugin.course"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "student",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="kt_plugin.student"
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="FormerKey",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", kt_plugin.models.fields.KeyField(max_length=600, verbose_name="key")),
                (
                    "course",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="kt_plugin.course",
                    ),
                ),
                (
                    "student",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="former_keys", to="kt_plugin.student"
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("aspect", models.CharField(max_length=10)),
                ("before", models.TextField()),
                ("after", models.TextField()),
                ("last_attempt", models.BigIntegerField()),
                (
                    "attempt",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="kt_plugin.attempt",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="changes", to="kt_plugin.import"
                    ),
                ),
                (
                    "problem",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="kt_plugin.problem",
                    ),
                ),
                (
                    "skill",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="kt_plugin.skill",
                    ),
                ),
                (
                    "student",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="kt_plugin.student",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="attempt",
            name="student",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="attempts",
                to="kt_plugin.student",
            ),
        ),
        migrations.CreateModel(
            name="TrainingRun",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("fitting", "Training"),
                            ("rebuilding", "Updating students"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("interrupted", "Interrupted"),
                        ],
                        default="fitting",
                        max_length=12,
                        verbose_name="status",
                    ),
                ),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("activated", "New model in use"),
                            ("provisional", "New model in use, provisionally"),
                            ("rejected", "New model rejected"),
                            ("unchanged", "Model unchanged"),
                        ],
                        max_length=12,
                        verbose_name="outcome",
                    ),
                ),
                ("reason", models.TextField(blank=True, verbose_name="reason")),
                ("error", models.TextField(blank=True, verbose_name="error")),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="started")),
                ("finished_at", models.DateTimeField(null=True, verbose_name="finished")),
                ("attempts", models.BigIntegerField(default=0)),
                ("students", models.IntegerField(default=0)),
                ("scores", models.JSONField(default=dict)),
                (
                    "curriculum",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="kt_plugin.curriculum"
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="kt_plugin.modelversion",
                    ),
                ),
            ],
            options={
                "verbose_name": "training run",
                "verbose_name_plural": "training runs",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="UploadPart",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("content", models.BinaryField()),
                (
                    "upload",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="parts", to="kt_plugin.stagedupload"
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Flag",
            fields=[
                (
                    "attempt",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="flag",
                        serialize=False,
                        to="kt_plugin.attempt",
                    ),
                ),
                ("time", models.FloatField(null=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[("slip", "Slip"), ("rushed", "Rushed")], max_length=10, verbose_name="kind"
                    ),
                ),
                ("probability", models.FloatField()),
                ("known", models.FloatField(null=True)),
                ("earlier", models.IntegerField()),
                ("duration", models.FloatField(null=True)),
                ("usual_duration", models.FloatField(null=True)),
                (
                    "problem",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="kt_plugin.problem",
                    ),
                ),
                (
                    "student",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="flags",
                        to="kt_plugin.student",
                    ),
                ),
            ],
            options={
                "verbose_name": "flag",
                "verbose_name_plural": "flags",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Verdict",
            fields=[
                (
                    "attempt",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="verdict",
                        serialize=False,
                        to="kt_plugin.attempt",
                    ),
                ),
                (
                    "decision",
                    models.CharField(
                        choices=[("confirmed", "Confirmed"), ("dismissed", "Dismissed")],
                        max_length=10,
                        verbose_name="decision",
                    ),
                ),
                ("note", models.TextField(blank=True, max_length=2000, verbose_name="note")),
                (
                    "kind",
                    models.CharField(
                        choices=[("slip", "Slip"), ("rushed", "Rushed")], max_length=10, verbose_name="kind"
                    ),
                ),
                ("reason", models.TextField(verbose_name="reason")),
                ("given_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "given_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "verdict",
                "verbose_name_plural": "verdicts",
                "default_permissions": (),
            },
        ),
        migrations.AddConstraint(
            model_name="course",
            constraint=models.UniqueConstraint(fields=("key",), name="kt_course_key"),
        ),
        migrations.AddConstraint(
            model_name="modelversion",
            constraint=models.UniqueConstraint(fields=("curriculum", "number"), name="kt_version_number"),
        ),
        migrations.AddConstraint(
            model_name="curriculum",
            constraint=models.UniqueConstraint(fields=("key",), name="kt_curriculum_key"),
        ),
        migrations.AddConstraint(
            model_name="skill",
            constraint=models.UniqueConstraint(fields=("curriculum", "key"), name="kt_skill_key"),
        ),
        migrations.AddConstraint(
            model_name="problem",
            constraint=models.UniqueConstraint(fields=("curriculum", "key", "hidden"), name="kt_problem_key"),
        ),
        migrations.AddField(
            model_name="studentstate",
            name="version",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="states",
                to="kt_plugin.modelversion",
            ),
        ),
        migrations.AddConstraint(
            model_name="student",
            constraint=models.UniqueConstraint(fields=("course", "key"), name="kt_student_key"),
        ),
        migrations.AddConstraint(
            model_name="student",
            constraint=models.UniqueConstraint(fields=("course", "user"), name="kt_student_user"),
        ),
        migrations.AddIndex(
            model_name="listing",
            index=models.Index(fields=["mapping", "row"], name="kt_listing_row"),
        ),
        migrations.AddConstraint(
            model_name="formerkey",
            constraint=models.UniqueConstraint(fields=("course", "key"), name="kt_former_key"),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(fields=["student", "pending"], name="kt_attempt_student"),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(fields=["course", "id"], name="kt_attempt_course"),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(fields=["problem", "course", "retry", "correct"], name="kt_attempt_problem"),
        ),
        migrations.AddConstraint(
            model_name="attempt",
            constraint=models.UniqueConstraint(fields=("course", "event_id"), name="kt_attempt_event"),
        ),
        migrations.AddConstraint(
            model_name="attempt",
            constraint=models.UniqueConstraint(fields=("origin",), name="kt_attempt_origin"),
        ),
        migrations.AddIndex(
            model_name="flag",
            index=models.Index(fields=["student", "time", "problem", "attempt"], name="kt_flag_student"),
        ),
        migrations.RunPython(
            leave_states_uncompressed, migrations.RunPython.noop, hints={"model_name": "studentstate"}
        ),
    ]
