"""A database's password leaves its URL at once, so that no setting, log or record can hold it.

It waits in the environment, where this process and those that it starts can find it.
"""

import hashlib
import os
import re
from urllib.parse import unquote

PREFIX = "SOMRBF_PASSWORD_"
_AFTER_USER = re.compile(r"^([\w+]+://[^:/]*):([^?]*|[^@]*)@")
_IN_QUERY = re.compile(r"(?i)(?<=[?&])(?:password|pwd)=([^&]*)&?")


def is_database(place: str) -> bool:
    return bool(re.match(r"(?i)(?!s3:|file:|https?:)[a-z][\w+]+://", place))


def _variable(url: str) -> str:
    return PREFIX + hashlib.sha256(url.encode(errors="replace")).hexdigest()[:16].upper()


def split_off(place: str) -> tuple[str, dict[str, str]]:
    """The place without the password of a database, and the variable that is to hold that password."""
    if not is_database(place):
        return place, {}
    if found := _IN_QUERY.search(place):
        place, password = (place[: found.start()] + place[found.end() :]).rstrip("?&"), found[1]
    if in_front := _AFTER_USER.match(place):
        place, password = f"{in_front[1]}@{place[in_front.end() :]}", in_front[2]
    return place, {_variable(place): unquote(password)} if found or in_front else {}


def put_aside(place: str) -> str:
    """The place, without the password of a database."""
    place, passwords = split_off(place)
    os.environ.update(passwords)
    return place


def password_of(url: str) -> str | None:
    return os.environ.get(_variable(url))
