"""Until the host has made a key, these answer 404 and load nothing."""

from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import re_path
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt

from kt_plugin.models import XapiKey, sql
from kt_plugin.models.routing import on_primary


@transaction.non_atomic_requests(using=sql.alias())
@csrf_exempt  # No cookie counts here.
@login_not_required
@never_cache
def serve(request: HttpRequest, resource: str) -> HttpResponse:
    with on_primary():
        # The holder of a revoked key is told so, even if it was the last.
        keys = XapiKey.objects.filter(revoked=False) if resource == "about" else XapiKey.objects.all()
        if not keys.exists():
            raise Http404
        from kt_plugin.rest.xapi import views

        return views.respond(request, resource)


app_name = "kt_xapi"
urlpatterns = [re_path(rf"^{name}/?$", serve, {"resource": name}, name) for name in ("statements", "about")]
