"""These come after the course's id. The other pages link to `upload`, `imports`, `roster` and `qmatrix`."""

from django.urls import URLPattern, path

from kt_plugin.models import ImportKind
from kt_plugin.pages.uploads import files, history

urlpatterns: list[URLPattern] = [
    path("upload/", files.choose_file, {"kind": ImportKind.ANSWERS.value}, name="upload"),
    path("roster/", files.choose_file, {"kind": ImportKind.ROSTER.value}, name="roster"),
    path("qmatrix/", files.choose_file, {"kind": ImportKind.QMATRIX.value}, name="qmatrix"),
    path("qmatrix/download/", files.download_qmatrix, name="download_qmatrix"),
    path("upload/<int:pk>/", files.preview, name="preview"),
    path("upload/<int:pk>/progress/", files.progress, name="upload_progress"),
    path("upload/<int:pk>/again/", files.run_again, name="upload_again"),
    path("upload/<int:pk>/discard/", files.discard, name="discard_upload"),
    path("imports/", history.imports, name="imports"),
    path("imports/<int:pk>/", history.one_import, name="import"),
    path("imports/<int:pk>/tag/", history.tag, name="tag_import"),
    path("imports/<int:pk>/undo/", history.undo, name="undo_import"),
]
