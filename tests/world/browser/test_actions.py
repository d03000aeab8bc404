import io
import time

import pytest
from PIL import Image

from agentkernel.core.errors import UsageError
from agentkernel.core.text import tokens
from agentkernel.world.browser import Browser
from tests.support.site import Response, attachment, ref

FORM = """<title>Order</title><form method=post action=/sent>
<label>Name <input name=name></label><label>Password <input name=word type=password></label>
<select name=size aria-label=Size><option value=s>Small<option value=l>Large</select>
<label><input type=checkbox name=gift> Gift</label><button>Send</button></form>"""


def pdf(text):
    from matplotlib.figure import Figure

    figure = Figure()
    figure.text(0.1, 0.5, text)
    figure.savefig(buffer := io.BytesIO(), format="pdf")
    return Response(buffer.getvalue(), headers={"Content-Type": "application/pdf"})


def test_a_form_is_filled_and_sent(browser, site):
    site.page("Thank you", "/sent")
    page = browser.visit(site.page(FORM))
    assert page.title == "Order"
    assert 'textbox "Name": Zoë' in browser.type(ref(page, "Name"), "Zoë").notes[0]
    assert "Small | Large" in browser.select(ref(page, "Size"), "Medium").notes[0]
    browser.select(ref(page, "Size"), "large")
    assert "[checked]" in browser.click(ref(page, "Gift")).text
    assert "Thank you" in browser.click(ref(page, "Send")).text
    assert site.writes[0].form == {"name": "Zoë", "size": "l", "gift": "on"}


@pytest.mark.parametrize("password", ["p@ss word~1", "ab"])
def test_a_password_is_never_shown(browser, site, password):
    show = "<button type=button onclick=\"word.type='text'\">Show</button></form>"
    page = browser.visit(site.page(FORM.replace("</form>", show)))
    for seen in (browser.type(ref(page, "Password"), password), browser.click(ref(page, "Show"))):
        assert f": {password}" not in seen.text
        assert "[secret]" in seen.text


def test_a_password_is_hidden_in_an_address_and_where_a_page_repeats_it(browser, site):
    site.page(lambda request: f"You said {request.query['word']}", "/sent")
    page = browser.visit(site.page(FORM.replace("method=post", "")))
    page = browser.type(ref(page, "Password"), "p@ss word~1", enter=True)
    assert "word=[secret]" in page.url
    assert "You said [secret]" in page.text


def test_a_page_reads_as_short_lines(browser, site):
    html = """<h1>Prices</h1><table><tr><th>Item<th>Old<th>New<tr><td>Tea<td><td>3
    <td><a href=/t>Buy</a></table>
    <p>See <span style="cursor:pointer">more</span></p><div contenteditable>Notes</div><p hidden>Unseen</p>
    <a href=/card><h2>Card</h2></a><iframe srcdoc="<button>Inner</button>"></iframe>"""
    assert list(map(str, browser.visit(site.page(html)).lines)) == [
        "heading: Prices",
        "Item | Old | New",
        "Tea |  | 3",
        'link "Buy" [ref=e1]',
        "See",
        'link "more" [ref=e2]',
        "textbox [ref=e3]: Notes",
        'link "Card" [ref=e4]',
        "iframe:",
        'button "Inner" [ref=e5]',
    ]


def test_what_changed_is_reported_once_the_page_has_done_it(browser, site):
    site.page(lambda _: time.sleep(0.3) or "42", "/slow")
    page = browser.visit(
        site.page("""<button>Idle</button><p id=out>Empty</p>
        <button onclick="setTimeout(() => out.innerText = 'Timed', 300)">Timer</button>
        <button onclick="fetch('/slow').then(r => r.text()).then(t => out.innerText = t)">Fetch</button>
        <button onclick="out.hidden = true">Hide</button>
        <button onclick="setTimeout(() => this.innerText = 'At last', 1300)">Late</button>""")
    )
    assert browser.click(ref(page, "Idle")).notes == ["Nothing changed on the page."]
    assert browser.click(ref(page, "Timer")).notes == ["New on the page: Timed"]
    assert browser.click(ref(page, "Fetch")).notes == ["New on the page: 42"]
    assert browser.click(ref(page, "Hide")).notes == ["Gone from the page: 42"]
    browser.click(ref(page, "Late"))
    assert "At last" in browser.wait().text


def test_hover_drag_keys_and_frames(browser, site):
    site.page("<button onclick=\"this.innerText='Pressed'\">Framed</button>", "/frame")
    page = browser.visit(
        site.page(f"""<div onmouseover="out.innerText='Hovered'">Menu</div><div draggable=true>Card</div>
        <div ondragover="event.preventDefault()" ondrop="out.innerText='Dropped'">Bin</div><p id=out></p>
        <script>onkeydown = event => out.innerText = event.key</script>
        <iframe src=http://localhost:{site.port}/frame></iframe>""")
    )
    assert "Hovered" in browser.hover(ref(page, "Menu")).text
    assert "Dropped" in browser.drag(ref(page, "Card"), ref(page, "Bin")).text
    assert "ArrowDown" in browser.press("down").text
    assert "Unknown key" in browser.press("Hyperspace").text
    assert "Pressed" in browser.click(ref(page, "Framed")).text


def test_scrolling_shows_every_line_of_a_long_page_once(browser, site):
    page = browser.visit(site.page("".join(f"<p>Row number {n} of the ledger" for n in range(700))))
    seen = []
    while "end of the page" not in page.notes[0]:
        assert tokens(page.text) < 2700
        seen += page.shown
        page = browser.scroll()
    assert [line.label for line in seen] == [f"Row number {n} of the ledger" for n in range(700)]
    assert browser.scroll("up").end == page.start
    assert "Match 1 of 11: Row number 35 " in browser.find("NUMBER 35").text
    assert "Row number 350 " in browser.find("NUMBER 35").notes[0]
    assert browser.observe().shown[0].box[1] in range(-1, 2), "the screenshot follows the text"
    assert "is not on this page" in browser.find("zebra").text


def test_an_endless_page_loads_more_at_its_end(browser, site):
    more = "onscroll = () => document.body.insertAdjacentHTML('beforeend', '<p style=height:2000px>More')"
    browser.visit(site.page(f"<p style=height:2000px>First</p><script>{more}</script>"))
    assert browser.scroll().shown[0].label == "More"


def test_a_dialog_far_down_the_page_comes_into_view(browser, site):
    rows = "<p>A row of the long ledger" * 600
    html = f"<button onclick=box.show()>Open</button>{rows}<dialog id=box><button>Agree</button></dialog>"
    assert ref(browser.click(ref(browser.visit(site.page(html)), "Open")), "Agree")


def test_a_new_tab_is_followed_and_back_returns_from_it(browser, site):
    site.page("<title>Second</title><button onclick=window.close()>Done</button>", "/second")
    first = browser.visit(site.page("<title>First</title><a href=/second target=_blank>Go</a>"))
    assert browser.back().notes == ["There is no earlier page."]
    assert browser.click(ref(first, "Go")).title == "Second"
    assert browser.tab(1).title == "First"
    assert not browser.tab(3).ok
    assert browser.tab(2).title == "Second"
    assert browser.back().title == "First"
    assert browser.click(ref(browser.click(ref(first, "Go")), "Done")).title == "First"
    browser.visit(site.url + "/second")
    assert browser.back().title == "First"


def test_dialogs(browser, site):
    page = browser.visit(
        site.page("""<button onclick="alert('Saved')">Tell</button><p id=out></p>
        <button onclick="out.innerText = 'Got ' + confirm('Sure?')">Confirm</button>
        <button onclick="out.innerText = 'Got ' + prompt('Name?')">Prompt</button>""")
    )
    assert 'An alert said: "Saved"' in browser.click(ref(page, "Tell")).text
    assert browser.click(ref(page, "Confirm")).dialog == browser.observe().dialog == "Sure?"
    assert "Got false" in browser.dialog(False).text
    browser.click(ref(page, "Prompt"))
    assert "Got Ada" in browser.dialog(True, "Ada").text
    browser.click(ref(page, "Prompt"))
    assert "Got null" in browser.click(ref(page, "Tell")).text
    assert browser.dialog(True).notes == ["No dialog is open."]


def test_downloads_overwrite_nothing(browser, site, tmp_path):
    (tmp_path / "downloads").mkdir()
    (tmp_path / "downloads/data.csv").write_text("mine")
    url = site.page(attachment("data.csv", "a,b"), "/data")
    page = browser.visit(site.page("<a href=/data>Get</a>"))
    assert browser.click(ref(page, "Get")).downloads == ["downloads/data (1).csv"]
    assert browser.visit(url).downloads == ["downloads/data (1).csv"]
    assert (tmp_path / "downloads/data.csv").read_text() == "mine"
    assert (tmp_path / "downloads/data (1).csv").read_text() == "a,b"
    (saved,) = browser.visit(site.page(attachment("../../.profile", "x"), "/up")).downloads
    assert (tmp_path / saved).resolve().parent == tmp_path / "downloads"


@pytest.mark.parametrize("disposition", ["inline", "attachment"])
def test_a_pdf_link_is_read_as_a_document(browser, site, disposition):
    report = pdf("Revenue was 417 million")
    report.headers["Content-Disposition"] = disposition
    url = site.page(report, "/report.pdf")
    page = browser.click(
        ref(browser.visit(site.page("<title>Home</title><a href=report.pdf>Read</a>")), "Read")
    )
    assert "Revenue was 417 million" in page.text
    assert (page.url, page.downloads) == (url, ["downloads/report.pdf"])
    assert browser.back().title == "Home"


def test_a_corrupt_pdf_names_the_cause(browser, site):
    page = browser.visit(
        site.page(Response("%PDF-1.4 no", headers={"Content-Type": "application/pdf"}), "/a.pdf")
    )
    assert not page.ok
    assert "a.pdf" in page.notes[0]


def test_uploads_come_only_from_the_workspace(site, tmp_path):
    (workspace := tmp_path / "work").mkdir()
    (workspace / "cv.txt").write_text("my life")
    (tmp_path / "diary.txt").write_text("private")
    (workspace / "link.txt").symlink_to(tmp_path / "diary.txt")
    html = (
        "<form method=post enctype=multipart/form-data><input type=file name=f><button>Send</button></form>"
    )
    with Browser(workspace) as browser:
        page = browser.visit(site.page(html))
        for path in ("../diary.txt", tmp_path / "diary.txt", "link.txt", "missing.txt", "a\0"):
            assert "not a file in the workspace" in browser.upload(ref(page, "Choose File"), path).text
        assert browser.upload(ref(page, "Choose File"), "cv.txt").ok
        browser.click(ref(page, "Send"))
    assert b"my life" in site.writes[0].body


def test_marks_are_drawn_where_the_elements_are(browser, site):
    box = "position:absolute;left:300px;top:200px;width:100px;height:50px;border:0;margin:0"
    site.page(f"<a href=/ style='{box};left:20px;top:0'>In</a>", "/frame")
    page = browser.visit(site.page(f"<iframe src=/frame style='{box};width:200px;height:90px'></iframe>"))
    plain, marked = (Image.open(io.BytesIO(data)) for data in (page.screenshot, page.marked()))
    assert plain.getpixel((380, 250))[1] > 200 > marked.getpixel((380, 250))[1]


def test_a_page_stays_text_in_the_notebook(browser, site):
    page = browser.visit(site.page("<p>&lt;script&gt;alert(1)&lt;/script&gt;"))
    assert "<script>" not in page._repr_mimebundle_()["text/html"]


@pytest.mark.parametrize(
    "options",
    [{"search": "no/such/folder"}, {"allow": ["a.test/docs"]}, {"timeout": 0}, {"workspace": "no/such"}],
)
def test_bad_settings_are_refused_at_once(options):
    with pytest.raises(UsageError):
        Browser(**options)


def test_a_list_of_several_choices_keeps_the_others(browser, site):
    choices = ref(
        browser.visit(site.page("<select multiple aria-label=Fruit><option>Fig<option>Pear")), "Fruit"
    )
    browser.select(choices, "Fig")
    assert ": Fig, Pear (" in browser.select(choices, "Pear").text
    assert ": Pear (" in browser.select(choices, "Fig").text


def test_sliders_and_dates_are_typed_into(browser, site):
    page = browser.visit(site.page("<input type=range aria-label=Level><input type=date aria-label=Day>"))
    assert '"Level": 30' in browser.type(ref(page, "Level"), 30).notes[0]
    assert '"Day": 2025-03-31' in browser.type(ref(page, "Day"), "2025-03-31").notes[0]
