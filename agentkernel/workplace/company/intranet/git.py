"""The HTTP routes that the git program uses."""

import zlib

from flask import Blueprint, Response, g, request

from agentkernel.workplace.company import checks
from agentkernel.workplace.company.errors import ServiceError
from agentkernel.workplace.company.services.code import Code
from agentkernel.workplace.company.session import state_of

pages = Blueprint("git", __name__, url_prefix="/code/<repo>.git")


@pages.get("/info/refs")
def advertise(repo: str) -> Response:
    from agentkernel.workplace.company.git import smart_http

    code = _code()
    if (service := request.args.get("service")) not in (smart_http.FETCH, smart_http.PUSH):
        raise ServiceError("Only git's smart protocol is served.", 403)
    return Response(
        smart_http.advertisement(code, repo, service), mimetype=f"application/x-{service}-advertisement"
    )


@pages.post("/<any('git-upload-pack', 'git-receive-pack'):service>")
def exchange(repo: str, service: str) -> Response:
    from agentkernel.workplace.company.git import smart_http

    code, body = _code(), request.get_data()
    if request.mimetype != f"application/x-{service}-request":  # which no other site's form can send
        raise ServiceError("That is not a request that git would send.", 415)
    if request.content_encoding == "gzip":
        try:
            body = zlib.decompressobj(31).decompress(body, checks.MAX_BYTES)
        except zlib.error:
            raise ServiceError("The request is not gzip, though it says so.") from None
    with state_of(g.company).transaction():
        answer = (smart_http.fetch if service == smart_http.FETCH else smart_http.push)(code, repo, body)
    return Response(answer, mimetype=f"application/x-{service}-result")


@pages.errorhandler(ServiceError)
def refused(error: ServiceError) -> Response:
    """Return an error as plain text, which git shows to its user."""
    challenge = {"WWW-Authenticate": 'Basic realm="intranet"'} if error.status == 401 else {}
    return Response(f"{error}\n", error.status, challenge, mimetype="text/plain")


def _code() -> Code:
    given = request.authorization
    code: Code = g.company.login(given and given.username, (given and given.password) or "").code
    return code
