"""The wiki's pages."""

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from agentkernel.workplace.company.errors import ServiceError
from agentkernel.workplace.company.intranet.forms import BOTH, action, done, field, me

pages = Blueprint("wiki", __name__, url_prefix="/wiki")


@pages.get("")
def index() -> ResponseReturnValue:
    query = request.args.get("search", "")
    return render_template("wiki.html", title="Wiki", query=query, found=me.wiki.search(query))


@pages.get("/page/<path:title>")
def page(title: str) -> ResponseReturnValue:
    found = me.wiki.read(title)
    return render_template("page.html", title=found.title, page=found)


@pages.route("/new", methods=BOTH)
@pages.route("/edit/<path:title>", methods=BOTH)
def edit(title: str = "") -> ResponseReturnValue:
    old = me.wiki.read(title) if title else None
    if action("save"):
        if not old and me.wiki.exists(field("title")):
            raise ServiceError("A page has that title already. Edit it, or choose another.", 409)
        saved = me.wiki.write(title or field("title"), field("text"))
        return done("Page saved.", url_for(".page", title=saved.title))
    return render_template("edit_page.html", title=f"Edit {old.title}" if old else "New page", page=old)
