import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import kt_plugin.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("kt_plugin", "0003_count_partial_credit"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="CurriculumLock",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="ErasureKey",
            fields=[
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="WaitingAnswer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("answer", models.JSONField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="course",
            name="chosen_by",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="course",
            name="hashed_key",
            field=kt_plugin.models.fields.KeyField(blank=True, editable=False, max_length=600),
        ),
        migrations.AddField(
            model_name="course",
            name="key_chosen",
            field=models.BooleanField(default=False, editable=False, null=True),
        ),
        migrations.AddField(
            model_name="course",
            name="origin",
            field=kt_plugin.models.fields.KeyField(blank=True, editable=False, max_length=600),
        ),
        migrations.AddField(
            model_name="curriculum",
            name="key_chosen",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddField(
            model_name="curriculum",
            name="requests",
            field=models.IntegerField(default=0, editable=False),
        ),
        migrations.AddField(
            model_name="curriculum",
            name="requests_since",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="formerkey",
            name="forwards",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="formerkey",
            name="name",
            field=models.CharField(blank=True, max_length=600),
        ),
        migrations.AddField(
            model_name="student",
            name="from_host",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.CreateModel(
            name="Alias",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("event_id", kt_plugin.models.fields.KeyField(db_index=True, max_length=600)),
                ("origin", kt_plugin.models.fields.KeyField(db_index=True, max_length=600, null=True)),
                ("origin_digest", models.BigIntegerField(null=True)),
                (
                    "attempt",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="aliases",
                        to="kt_plugin.attempt",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="HostFact",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("mapping", models.CharField(max_length=150)),
                ("row", models.CharField(max_length=255)),
                ("fact", models.CharField(max_length=40)),
                ("record", models.BigIntegerField()),
            ],
            options={
                "default_permissions": (),
                "indexes": [
                    models.Index(fields=["mapping", "row"], name="kt_fact_row"),
                    models.Index(fields=["fact", "record"], name="kt_fact_record"),
                ],
            },
        ),
        migrations.DeleteModel(
            name="ImportLock",
        ),
    ]
