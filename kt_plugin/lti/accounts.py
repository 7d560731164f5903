"""The row in the host's table of users that stands for a teacher. Nobody can sign in to the host with it."""

import logging
import secrets
from typing import Any

from django.contrib.auth import get_user_model
from django.db import DatabaseError, models, router, transaction
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from kt_plugin.conf import options
from kt_plugin.lti.launches import Refused

logger = logging.getLogger("kt_plugin")

NO_MAIL = "@lti.invalid"


def new_account(name: str) -> Any:
    """It never gets the teacher's email address, by which a host might reset a password or match a sign-in."""
    users: Any = get_user_model()
    user, label = users(), f"lti-{secrets.token_hex(8)}"
    fields = {field.name: field for field in users._meta.concrete_fields}
    first, _space, last = name.rpartition(" ")
    values = {"first_name": first, "last_name": last}
    if (email := fields.get(users.get_email_field_name())) and (email.unique or not email.blank):
        values[email.name] = label + NO_MAIL
    if isinstance(username := fields[users.USERNAME_FIELD], models.CharField):
        values.setdefault(username.name, label + NO_MAIL * isinstance(username, models.EmailField))
    for field in values.keys() & fields.keys():
        setattr(user, field, values[field][: fields[field].max_length])
    if "is_active" in fields:
        user.is_active = True
    user.set_unusable_password()
    if fill := options().LTI_FILL_USER:
        import_string(fill)(user)
    try:
        with transaction.atomic(router.db_for_write(users)):
            user.save(force_insert=True)
    except DatabaseError:
        logger.exception("Could not store a user for an LTI teacher. LTI_FILL_USER can fill in required fields.")
        raise Refused(
            _("This site could not make a record for you. Its administrator can see why in the log.")
        ) from None
    return user
