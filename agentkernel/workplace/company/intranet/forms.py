"""Helpers for the pages. One function serves a page and handles its forms, each of which names an action."""

import io
from typing import cast

from flask import flash, g, redirect, request, send_file
from flask.typing import ResponseReturnValue
from werkzeug.local import LocalProxy

from agentkernel.workplace.company.errors import ServiceError
from agentkernel.workplace.company.session import Session

BOTH = ("GET", "POST")

me = cast(Session, LocalProxy(lambda: g.me))


def action(*known: str) -> str | None:
    """Which form was posted, if one was."""
    if g.action not in (None, *known):
        raise ServiceError("This page has no such form.")
    return cast(str | None, g.action)


def field(name: str) -> str:
    if name not in request.form:
        raise ServiceError(f"The form has no {name}.")
    return request.form[name].replace("\r\n", "\n")


def fields(*names: str) -> dict[str, str]:
    return {name: field(name) for name in names}


def uploads(name: str) -> dict[str, bytes]:
    return {file.filename: file.read() for file in request.files.getlist(name) if file.filename}


def done(notice: str, url: str | None = None) -> ResponseReturnValue:
    flash(notice)
    return redirect(url or request.url, 303)


def as_download(name: str, data: bytes) -> ResponseReturnValue:
    """Send a file as an attachment.

    Under its own type, an uploaded page would run as part of the intranet.
    """
    kind = "application/octet-stream"
    return send_file(io.BytesIO(data), kind, as_attachment=True, download_name=name, max_age=0)
