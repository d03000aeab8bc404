"""The intranet in a notebook's output: its pages in one frame, linked with no script and no server."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from html import escape, unescape
from itertools import islice
from pathlib import Path
from urllib.parse import quote

from agentkernel.core.errors import UsageError
from agentkernel.core.text import counted
from agentkernel.workplace.company.intranet import auth
from agentkernel.workplace.company.intranet.app import app_for
from agentkernel.workplace.company.records import HOST
from agentkernel.workplace.company.session import CompanyLike, state_of

MAX_PAGES = 120
MAX_CHARACTERS = 2_000_000

# These patterns meet only our own templates' tags, since all other text has been escaped.
_LINK = re.compile(r'<a ([^>]*?)href="([^"]*)"([^>]*)>(.*?)</a>', re.DOTALL)
_FORM = re.compile(r"<form .*?</form>", re.DOTALL)
_BODY = re.compile(r"<body>(.*)</body>", re.DOTALL)
_NOT_FOR_READING = re.compile(r"/download/|/mail/\d+/attachment/|(/wiki|/code/[^/]+)/edit/|.*/new(\?|$)")
_VIEW_STYLE = """
body > input, body > input + div { display: none } body > input:checked + div { display: block }
label.link { color: var(--link); cursor: pointer } header label.link { color: inherit }
span.link.button { display: none } table { font-size: 13px }"""


class IntranetView:
    def __init__(self, company: CompanyLike, login: str, path: str) -> None:
        if not isinstance(path, str):
            raise UsageError(f'path is a page\'s address, such as "/mail", not {path!r}.')
        self.login = company.login(login).login
        self.pages = _read(company, self.login, quote("/" + path.lstrip("/"), safe="/?=&%"))
        """Each page's HTML by its path: the one asked for, then those that it leads to."""

    def __repr__(self) -> str:
        return (
            f"<{counted(len(self.pages), 'page')} of {HOST} as {self.login} sees it, for a notebook to show>"
        )

    def _repr_html_(self) -> str:
        places = {path: place for place, path in enumerate(self.pages)}

        def switch(link: re.Match[str]) -> str:
            place, rest = places.get(unescape(link[2])), link[1] + link[3]
            kind = f'class="link{" button" * ("button" in rest)}"'
            kind += ' aria-current="page"' * ("aria-current" in rest)
            if place is None:
                return f"<span {kind}>{link[4]}</span>"
            return f'<label {kind} for="page{place}">{link[4]}</label>'

        pages = "".join(
            f'<input type="radio" name="page" id="page{place}"{" checked" * (place == 0)}>'
            f"<div>{_LINK.sub(switch, html)}</div>"
            for place, html in enumerate(self.pages.values())
        )
        style = (Path(__file__).parent / "static" / "intranet.css").read_text("utf-8") + _VIEW_STYLE
        document = f'<!doctype html><meta charset="utf-8"><style>{style}</style><body>{pages}</body>'
        return (
            f'<iframe sandbox title="The intranet, as {self.login} sees it" srcdoc="{escape(document)}" '
            'style="width: 100%; height: 520px; border: 1px solid #8884; border-radius: 6px"></iframe>'
        )


def _read(company: CompanyLike, login: str, start: str) -> dict[str, str]:
    app = app_for(company)
    app.config["POPUPS"] = False  # a view has no forms to close them with
    client = app.test_client()
    client.set_cookie(auth.COOKIE, auth.ticket(company, login))
    pages, queue, size = dict[str, str](), [start], 0
    for path in islice(queue, MAX_PAGES):
        if size >= MAX_CHARACTERS:
            break
        with _rolled_back(company):
            response = client.get(path, follow_redirects=True)
        if response.mimetype != "text/html" or not (body := _BODY.search(response.text)):
            if not pages:
                raise UsageError(f"{path} is a file, not a page.")
            continue  # anyone can write a link to a file, in a spelling that `_is_page` does not know
        pages[path] = _FORM.sub("", body[1])
        size += len(pages[path])
        links = dict.fromkeys(unescape(found[2]) for found in _LINK.finditer(pages[path]))
        queue += [link for link in links if _is_page(link) and link not in queue[:MAX_PAGES]]
    return pages


def _is_page(link: str) -> bool:
    is_ours = re.match(r"/($|(code|drive|wiki|tracker|chat|mail|people)\b)", link) and ".git/" not in link
    return bool(is_ours) and not _NOT_FOR_READING.match(link)


class _Rollback(Exception):
    pass


@contextmanager
def _rolled_back(company: CompanyLike) -> Iterator[None]:
    """Undo the block's changes, so that opening one page does not mark a message as read on the next."""
    with suppress(_Rollback), state_of(company).transaction():
        yield
        raise _Rollback
