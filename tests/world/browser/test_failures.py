import asyncio
import os
import signal
import subprocess
import sys
import textwrap

import psutil
import pytest

from agentkernel.core.errors import UsageError
from agentkernel.world.browser import Browser, chromium
from tests.support.site import Response, Site, ref


def script(code, *arguments, **options):
    command = [
        sys.executable,
        "-c",
        "from agentkernel.world.browser import Browser\n" + textwrap.dedent(code),
    ]
    return subprocess.Popen(
        [*command, *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )


def test_a_reference_from_an_earlier_page_is_stale(browser, site):
    old = ref(browser.visit(site.page("<button>Keep</button>")), "Keep")
    browser.visit(site.page("<button onclick=\"fetch('/deleted')\">Delete</button>", "/other"))
    page = browser.click(old)
    assert not page.ok
    assert "stale" in page.notes[0]
    assert "/deleted" not in site.paths


def test_an_element_that_cannot_be_used_says_why(browser, site, monkeypatch):
    monkeypatch.setattr("agentkernel.world.browser.actions._READY", 700)
    page = browser.visit(site.page("<button disabled>Off</button><button>On</button>"))
    assert "it is disabled" in browser.click(ref(page, "Off")).text
    assert "does not take that text" in browser.type(ref(page, "On"), "x").text


@pytest.mark.parametrize(
    "url", ["javascript:alert(1)", "chrome://version", "two words", "", "http://a:b", "http://["]
)
def test_what_is_not_a_web_address_is_refused(browser, url):
    assert "not a web address" in browser.visit(url).text


def test_failed_loads_name_their_cause(browser, site):
    with Site() as gone:
        pass
    assert "the connection was refused" in browser.visit(gone.url).text
    assert "no such site" in browser.visit("nowhere.invalid").text
    missing = browser.visit(site.url + "/missing")
    assert (missing.ok, missing.notes) == (False, ["The site answered 404 Not Found."])
    assert browser.visit(site.page("Fine").removeprefix("http://")).ok


def test_pages_that_never_finish(site, tmp_path):
    def endless():
        yield b"<p>The beginning" + b" " * 2000
        site.closing.wait()

    never = site.page(lambda _: site.closing.wait() and "", "/never")
    with Browser(tmp_path, timeout=2) as browser:
        page = browser.visit(site.page(lambda _: Response(endless())))
        assert "still loading" in page.text
        assert "The beginning" in page.text
        assert "did not answer within 2 seconds" in browser.visit(never).text
        hung = browser.visit(site.page("<script>for (;;);</script>", "/spin"))
        assert "stopped responding" in hung.text
        assert "Fine" in browser.visit(site.page("Fine", "/fine")).text


def test_a_huge_page_is_read_as_plain_text(browser, site, monkeypatch):
    monkeypatch.setattr("agentkernel.world.browser.reader.MAX_ELEMENTS", 50)
    page = browser.visit(site.page("<p>Row" * 60))
    assert "only its text is read" in page.text
    assert len(page.lines) == 60


def test_a_crashed_browser_is_opened_again(browser, site):
    async def process_id():
        session = await (await chromium.shared().browser()).new_browser_cdp_session()
        processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
        return next(process["id"] for process in processes if process["type"] == "browser")

    browser.visit(site.page("Still here"))
    psutil.Process(chromium.shared().run(process_id())).kill()
    texts = browser.observe().text + browser.observe().text
    assert "opened again" in texts or "opens the browser again" in texts
    assert "Still here" in texts


def test_it_works_inside_a_running_loop(browser, site):
    async def cell():
        return browser.visit(site.page("Hello")).text

    assert "Hello" in asyncio.run(cell())


def test_a_missing_browser_gives_the_install_command(site):
    code = "import sys\nb = Browser()\nprint('playwright' in sys.modules)\nb.visit(sys.argv[1])"
    output = script(code, site.url, env={**os.environ, chromium.SETTING: "no-such-program"}).communicate()[0]
    assert output.startswith("False")
    assert "SetupError" in output
    assert "playwright install" in output


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal to a process group")
def test_an_interrupt_spares_the_browser_and_exit_closes_it(site):
    code = """
        import sys
        browser = Browser()
        browser.visit(sys.argv[1])
        try:
            browser.visit(sys.argv[1] + "/never")
        except KeyboardInterrupt:
            assert browser.observe().notes == []
            print("interrupted", browser.visit(sys.argv[1] + "/cookie").lines[0])
        """
    started = []

    def interrupt(_):
        started.extend(psutil.Process(child.pid).children(recursive=True))
        os.killpg(child.pid, signal.SIGINT)  # as Jupyter does
        return site.closing.wait() and ""

    site.page(Response("Hello", headers={"Set-Cookie": "kept=1"}))
    site.page(lambda request: f"<p>{request.headers['Cookie']}", "/cookie")
    site.page(interrupt, "/never")
    child = script(code, site.url, start_new_session=True)
    assert child.communicate()[0] == "interrupted kept=1\n"
    _, alive = psutil.wait_procs(started, timeout=2)
    assert started
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []


@pytest.mark.parametrize(
    "html",
    [
        "<div>Level" * 500,
        "<p id=p></p><script>p.innerText = document.title = 'Level \\ud83d'</script>",
        "<p>Level<script>setInterval(() => document.body.dataset.n = Math.random(), 5)</script>",
        "<meta http-equiv=refresh content='0; url=/next'>",
        Response('{"Level": 1}', headers={"Content-Type": "application/json"}),
        Response(
            "<svg xmlns='http://www.w3.org/2000/svg'><text y='20'>Level</text></svg>",
            headers={"Content-Type": "image/svg+xml"},
        ),
    ],
    ids=["nested", "broken text", "restless", "refresh", "json", "svg"],
)
def test_odd_pages_are_read(browser, site, html):
    site.page("Level", "/next")
    page = browser.visit(site.page(html))
    assert page.ok
    assert b"Level" in page.text.encode()


@pytest.mark.parametrize(
    ("name", "use"),
    [
        ("private", lambda: Browser(private="no")),
        ("allow", lambda: Browser(allow=True)),
        ("number", lambda: Browser().tab("2")),
        ("seconds", lambda: Browser().wait("2")),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(name, use):
    with pytest.raises(UsageError, match=name):
        use()
