from typing import Any

from django.db import migrations, models


def compress_quickly(apps: Any, schema_editor: Any) -> None:
    """PostgreSQL's default compression takes longer over a state than all the other queries of an answer."""
    if schema_editor.connection.vendor != "postgresql":
        return
    with schema_editor.connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_settings WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)")
        for column in ("progress", "memory") if cursor.fetchone() else ():
            cursor.execute(f"ALTER TABLE kt_plugin_studentstate ALTER {column} SET COMPRESSION lz4")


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
        migrations.RunPython(compress_quickly, migrations.RunPython.noop),
        # In this order, since MySQL's foreign key on the problem needs one of the two at all times.
        migrations.AddIndex(
            "attempt", models.Index(fields=["problem", "course", "retry", "correct", "score"], name="kt_attempt_marks")
        ),
        migrations.RemoveIndex("attempt", "kt_attempt_problem"),
    ]
