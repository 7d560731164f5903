from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("kt_plugin", "0001_initial")]

    operations = [
        migrations.AddField("course", "mastered_from", models.FloatField(editable=False, null=True)),
        migrations.AddField("course", "close_from", models.FloatField(editable=False, null=True)),
        migrations.AddField("studentstate", "errors", models.IntegerField(db_default=0, default=0)),
        migrations.AddField("studentstate", "total_score", models.FloatField(db_default=0, default=0)),
        migrations.AddField("studentstate", "announced", models.JSONField(null=True)),
        migrations.AddField("studentstate", "stale_since", models.FloatField(null=True)),
        migrations.AddField("studentstate", "checkpoint", models.BinaryField(null=True)),
        # SQLite reads through a row's large columns to reach any after them, so these go last. They held states of
        # format 1, which are replayed from the log, as anything is that does not start with the current layout.
        *(
            operation
            for name in ("progress", "memory")
            for operation in (
                migrations.RemoveField("studentstate", name),
                migrations.AddField("studentstate", name, models.BinaryField(default=b"format 1")),
                migrations.AlterField("studentstate", name, models.BinaryField(default=b"")),
            )
        ),
        # In this order, since MySQL's foreign key on the problem needs one of the two at all times.
        migrations.AddIndex(
            "attempt", models.Index(fields=["problem", "course", "retry", "correct", "score"], name="kt_attempt_marks")
        ),
        migrations.RemoveIndex("attempt", "kt_attempt_problem"),
    ]
