"""LTI's vocabulary, and reading people from it. A platform may leave out anything, or send it in the wrong type."""

from typing import Any

from kt_plugin import limits
from kt_plugin.models.lti import ID_LENGTH, LtiRole
from kt_plugin.services.people.joining import Identity

CORE = "https://purl.imsglobal.org/spec/lti/claim/"
ROSTER = "https://purl.imsglobal.org/spec/lti-nrps/claim/namesroleservice"
GRADES = "https://purl.imsglobal.org/spec/lti-ags/claim/endpoint"
ROSTER_SCOPE = "https://purl.imsglobal.org/spec/lti-nrps/scope/contextmembership.readonly"
COLUMN_SCOPE = "https://purl.imsglobal.org/spec/lti-ags/scope/lineitem"
SCORE_SCOPE = "https://purl.imsglobal.org/spec/lti-ags/scope/score"
COURSE_ROLE = "http://purl.imsglobal.org/vocab/lis/v2/membership#"


def part(message: dict[str, Any], name: str, kind: type = dict) -> Any:
    return value if isinstance(value := message.get(name), kind) else kind()


def identifier(value: Any) -> str:
    """Empty if it cannot be one. Moodle sends some as numbers."""
    value = str(value) if type(value) is int else value
    return value if isinstance(value, str) and len(value) <= ID_LENGTH and value.isprintable() else ""


def text(message: dict[str, Any], name: str) -> str:
    return " ".join(limits.UNSTORABLE.sub("", part(message, name, str)).split())[: limits.TITLE_LENGTH]


def name_of(person: dict[str, Any]) -> str:
    in_parts = f"{text(person, 'given_name')} {text(person, 'family_name')}"
    return text(person, "name") or in_parts.strip()[: limits.TITLE_LENGTH]


def role_among(roles: list[Any]) -> LtiRole:
    """Only a role in the course counts: a school's instructor may be a student in this one."""
    names = {role.removeprefix(COURSE_ROLE) for role in roles if isinstance(role, str)}
    if names & {"Instructor", "Administrator"}:
        return LtiRole.TEACHER
    return LtiRole.STUDENT if "Learner" in names else LtiRole.NONE


def identity_of(member: dict[str, Any]) -> Identity:
    further = (identifier(member.get(name)).strip() for name in ("email", "ext_user_username", "lis_person_sourcedid"))
    return Identity(identifier(member.get("user_id")), name_of(member), *further)
