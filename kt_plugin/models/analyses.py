"""Analyses of whole logs, kept so that a page does not wait for them."""

from django.db import models

from kt_plugin.models.content import Curriculum


class Analysis(models.Model):
    """Derived, and safe to delete. `reports.analyses` makes and reads it."""

    # Its kind, and the id of its course or curriculum.
    name = models.CharField(max_length=40, primary_key=True)
    curriculum = models.ForeignKey(Curriculum, on_delete=models.CASCADE, related_name="+", db_constraint=False)
    # Plain arrays, never a pickle, and the layout that they are in.
    arrays = models.BinaryField()
    layout = models.IntegerField()
    # Tells whether any student's state has been written since.
    signature = models.CharField(max_length=100)
    # In seconds since 1970: when it was made, unless it is only a placeholder, and when a worker was asked for another.
    made = models.FloatField(null=True)
    asked = models.FloatField(null=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name
