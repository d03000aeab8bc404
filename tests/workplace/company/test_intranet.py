import io
import urllib.request

import pytest
from bs4 import BeautifulSoup

import agentkernel as ak
from agentkernel.workplace.company.session import state_of
from tests.support.company import Visitor

MARKUP = '"></textarea><script>alert(1)</script><img src=x> [a](javascript:alert(1)) ![b](http://x.test/b)'
NAME = '"><script>alert(1)<img src=x>'
REPO = "/code/ledgerlite"


@pytest.fixture
def visitor(company):
    return Visitor(company)


def soup(html):
    return BeautifulSoup(html, "lxml")


def alert(response):
    return response.status_code, soup(response.text).find(role="alert").text


def fill(visitor, path, button, **typed):
    """Post a form as it is on the page, with its fields named by their labels."""
    page = soup(visitor.get(path).text)
    form = page.find("main").find("button", string=button).find_parent("form")
    data = {field["name"]: field.get("value", "") for field in form("input") if field["type"] != "file"}
    data |= {field["name"]: field.text.removeprefix("\n") for field in form("textarea")}
    data |= {f["name"]: (f.find(selected=True) or f.find("option"))["value"] for f in form("select")}
    for label, value in typed.items():
        data[form.find(id=form.find("label", string=label.replace("_", " "))["for"])["name"]] = value
    return visitor.client.post(path, data=data, follow_redirects=True)


def test_signing_in_and_out(company):
    visitor = Visitor(company, login=None)
    assert visitor.get("/mail/1").request.path == "/login"
    for name in ("sam", "nobody"):
        refused = fill(visitor, "/login", "Sign in", Username=name, Password="guess")
        assert alert(refused) == (401, "Invalid username or password.")
    right = {"Username": "sam", "Password": company.password("sam")}
    assert fill(visitor, "/login?next=/mail/1", "Sign in", **right).request.path == "/mail/1"
    assert fill(visitor, "/login?next=//elsewhere.test", "Sign in", **right).request.path == "/"
    assert visitor.client.get_cookie("login").http_only
    assert visitor.post("/logout", "sign out").request.path == "/login"
    visitor.client.set_cookie("login", "mara.made-up")
    assert visitor.get("/").request.path == "/login"


def test_a_form_without_its_token_or_from_elsewhere_is_refused(company, visitor):
    form = {"do": "send", "message": "Hello"}
    token = soup(visitor.get("/").text).find(attrs={"name": "token"})["value"]
    path = "/chat/channel/product"
    assert visitor.client.post(path, data=form).status_code == 403
    elsewhere = {"Origin": "http://elsewhere.test"}
    assert visitor.client.post(path, data=form | {"token": token}, headers=elsewhere).status_code == 403
    assert visitor.get("/", headers={"Host": "elsewhere.test"}).status_code == 421
    assert company.root.chat.history("#product") == []


def test_a_refused_form_comes_back_as_it_was_typed(visitor):
    refused = fill(visitor, "/mail/new", "Send", To="marra", Body="A long letter")
    assert alert(refused)[0] == 404
    assert soup(refused.text).find("textarea").text.strip() == "A long letter"
    assert alert(fill(visitor, "/tracker/OPS/new", "Create ticket")) == (400, "Title cannot be blank.")
    assert alert(visitor.post("/mail/new", "send")) == (400, "The form has no to.")
    assert alert(visitor.post("/mail/new", "explode"))[0] == 400
    assert alert(fill(visitor, "/drive/Shared", "Upload")) == (400, "Choose a file first.")


@pytest.mark.parametrize(
    "path",
    [
        "/drive/Finance",
        "/download/Admin/Desks.xlsx",
        "/chat/channel/hr",
        "/mail/99",
        "/nowhere",
        f"{REPO}?ref=x",
    ],
)
def test_what_is_hidden_and_what_is_absent_look_alike(visitor, path):
    assert alert(visitor.get(path))[0] == 404


def test_an_outage_shows_on_its_own_pages_alone(company, visitor):
    company.fail("chat")
    assert alert(visitor.get("/chat"))[0] == 503
    assert "Unread messages: unavailable" in visitor.get("/").text


def test_the_forms_do_what_they_say(company, visitor):
    root, page = company.root, (io.BytesIO(b"<script>alert(1)</script>"), "page.html")
    edit, ticket = f"{REPO}/edit/VERSION", "/tracker/ticket/OPS-3"
    company.login("sam").code.commit("ledgerlite", "bump", {"VERSION": "1\n"}, "One")
    company.login("bram").code.commit("ledgerlite", "main", {"VERSION": "3\n"}, "Three")
    for path, button, typed in [
        ("/chat", "Create channel", {"Channel_name": "pens"}),
        ("/chat/channel/pens", "Add to channel", {"Person": "noor"}),
        ("/chat/with/noor", "Send", {"Message": "Hello"}),
        ("/mail/new", "Send", {"To": "noor", "Attachment": (io.BytesIO(b"1"), "a.csv")}),
        ("/drive/Shared", "Create folder", {"Folder_name": "Web"}),
        ("/drive/Shared/Web", "Upload", {"File": page}),
        ("/drive/Shared/Web/page.html", "Share", {"Share_with": "hr", "Access": "edit"}),
        ("/drive/Shared/Web/page.html", "Move", {"New_path": "Shared"}),
        ("/drive/Shared/Web", "Delete", {}),
        ("/wiki/new", "Save", {"Title": "Why/how? #1", "Text": "One"}),
        ("/wiki/edit/Why/how%3F %231", "Save", {"Text": "Two"}),
        ("/tracker/OPS/new", "Create ticket", {"Title": "Pens", "Due": "2030-04-01", "Points": "0"}),
        (ticket, "Save", {"Status": "done"}),
        (ticket, "Add comment", {"Comment": "Got them"}),
        (f"{edit}?ref=bump", "Commit", {"Content": "2\r\n", "Commit_message": "Two"}),
        (f"{REPO}/new?ref=bump", "Commit", {"Path": "d/NEW", "Content": "x", "Commit_message": "New"}),
        (f"{REPO}/issues/new", "Create issue", {"Title": "Slow"}),
        (f"{REPO}/issues/2", "Save", {"Assignee": "yuki"}),
        (f"{REPO}/issues/2", "Close issue", {}),
        (f"{REPO}/merges/new", "Create merge request", {"Title": "Bump"}),
        (f"{REPO}/merges/1", "Set reviewer", {"Reviewer": "bram"}),
        (f"{REPO}/merges/1", "Resolve conflicts", {"VERSION": "4\r\n"}),
        (f"{REPO}/merges/1", "Merge", {}),
    ]:
        response = fill(visitor, path, button, **typed)
        assert soup(response.text).find(role="status"), (path, button, alert(response))

    assert root.chat.channel("pens").members == ("sam", "noor")
    assert [(item.name, item.shared) for item in root.drive.list("Shared")] == [("page.html", {"hr": "edit"})]
    assert root.wiki.read("Why/how? #1").text == "Two"
    saved = root.tracker.get("OPS-3")
    assert (saved.status, str(saved.due), saved.points, len(saved.comments)) == ("done", "2030-04-01", 0, 1)
    assert (root.code.issue("ledgerlite", 2).state, root.code.issue("ledgerlite", 2).assignee) == (
        "closed",
        "yuki",
    )
    assert (root.code.read("ledgerlite", "VERSION"), root.code.read("ledgerlite", "d/NEW")) == ("4\n", "x")
    for path in ("/download/Shared/page.html", "/mail/2/attachment/a.csv"):
        download = visitor.get(path)
        assert download.mimetype == "application/octet-stream"
        assert download.headers["Content-Disposition"].startswith("attachment")


def test_on_every_page_text_stays_text_fields_have_labels_and_no_secret_shows(company, sam, visitor):
    company.teach("mara", "TOLD-WHEN-ASKED", about="cap")
    company.hire("odd", NAME, NAME, duties=[NAME])
    sam.chat.send("mara", MARKUP)
    sam.chat.create_channel("odd", MARKUP)
    sam.mail.send("odd", MARKUP, MARKUP, attachments={NAME: ""})
    for suffix in ("html", "md", "txt"):
        sam.drive.upload(f"Shared/{NAME}/{NAME}.{suffix}", MARKUP)
    sam.wiki.write(NAME, f"{MARKUP} [[{NAME}]]")
    sam.tracker.comment(sam.tracker.create("OPS", MARKUP, description=MARKUP, labels=[NAME]).key, MARKUP)
    sam.code.commit("ledgerlite", "odd", {NAME: MARKUP, "README.md": MARKUP}, MARKUP)
    company.root.code.commit("ledgerlite", "main", {NAME: "other"}, "Conflict")
    sam.code.open_issue("ledgerlite", MARKUP, MARKUP)
    sam.code.open_merge_request("ledgerlite", "odd", MARKUP, MARKUP)

    queue, showing = ["/"], 0
    for path in queue:
        response = visitor.get(path)
        assert response.status_code == 200, path
        if response.mimetype == "text/html":
            page = soup(response.text)
            assert not page(["script", "img"]), path
            assert "TOLD-WHEN-ASKED" not in response.text
            for field in page.select("input:not([type=hidden]), select, textarea"):
                assert len(page("label", attrs={"for": field["id"]})) == 1, (path, field)
            links = [link["href"] for link in page("a")]
            assert not any(link.startswith("javascript") for link in links)
            queue += [link for link in dict.fromkeys(links) if link.startswith("/") and link not in queue]
            showing += "<script>" in page.text
    assert showing > 20


def test_git_needs_a_login_and_a_real_request(company, visitor):
    refs = f"{REPO}.git/info/refs?service=git-upload-pack"
    assert visitor.get(refs).status_code == visitor.get(refs, auth=("sam", "guess")).status_code == 401
    login = ("sam", company.password("sam"))
    assert b"refs/heads/main" in visitor.get(refs, auth=login).data
    for service in ("git-upload-pack", "git-receive-pack"):
        for body in (b"nonsense", b"000ahello\n0000PACK"):
            kind = f"application/x-{service}-request"
            sent = visitor.client.post(f"{REPO}.git/{service}", data=body, content_type=kind, auth=login)
            assert sent.status_code == 400


def test_it_is_served_on_loopback_and_again_after_closing(company):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(2):
        url = company.serve()
        assert url == company.serve()
        assert url.startswith("http://127.0.0.1:")
        with opener.open(url) as response:
            assert b"Sign in" in response.read()
        company.close()


def test_the_notebooks_view_links_its_pages_and_changes_nothing(company):
    company.login().wiki.write(
        "Home", "[A file](/mail//1/attachment/a) [Git](/code/ledgerlite%2Egit/info/refs)"
    )
    before = state_of(company).rows()
    view = company.view("/mail", login="sam")
    frame = soup(view._repr_html_()).find("iframe")
    document = soup(frame["srcdoc"])
    assert frame["sandbox"] == []
    assert not document(["script", "form", "a"])
    assert "Inbox" in document.find(checked=True).find_next_sibling("div").text
    target = document.find(id=document.find("label", string="Welcome (unread)")["for"])
    assert "The wiki is a good place to start" in target.find_next_sibling("div").text
    assert "Bank balances" not in document.text
    assert state_of(company).rows() == before
    with pytest.raises(ak.Error, match="not a page"):
        company.view("/download/Company/Fire drill.pdf")
