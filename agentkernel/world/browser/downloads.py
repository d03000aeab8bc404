"""Saves downloads, and shows a PDF as a page of text."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path

from playwright.async_api import Download, Error

from agentkernel.core import errors
from agentkernel.world.browser import scripts, search
from agentkernel.world.browser.download_folder import keep
from agentkernel.world.browser.guard import ActionError
from agentkernel.world.browser.reader import MAX_CHARACTERS
from agentkernel.world.browser.window import Window

MAX_SECONDS = 300


async def leave_viewer(window: Window) -> None:
    """Download the PDF that Chromium's viewer is showing, since the viewer has no text to read."""
    if not window.downloads and _pdf_url(window) == _unanchored(window.page.url):
        window.expect()
        await window.page.evaluate(scripts.DOWNLOAD_SELF)
        await window.settle()


def forget_removed(window: Window) -> None:
    """Forget documents whose files were undone or deleted, so that they are fetched again."""
    for url in [url for url, path in window.documents.items() if not path.exists()]:
        del window.documents[url], window.traffic.written[url]


async def collect(window: Window) -> AsyncIterator[str]:
    """Save each download, and yield its path within the workspace."""
    response = window.traffic.response
    has_address = not response or response.request.method == "GET"  # not so the answer to a posted form
    while window.downloads:
        download = window.downloads.pop(0)
        path, url = await _save(download, window.workspace), _unanchored(download.url)
        yield path.relative_to(window.workspace).as_posix()
        if (
            has_address
            and url.startswith("http")
            and (url == _pdf_url(window) or path.suffix.lower() == ".pdf")
        ):
            await _show(window, path, url)


def _pdf_url(window: Window) -> str | None:
    response = window.traffic.response
    return (
        response.url if response and "application/pdf" in response.headers.get("content-type", "") else None
    )


def _unanchored(url: str) -> str:
    return url.partition("#")[0]


async def _show(window: Window, path: Path, url: str) -> None:
    from agentkernel.world.documents.errors import named
    from agentkernel.world.documents.reading import convert

    try:
        with named(path.name):
            document = await asyncio.to_thread(convert, path)
    except errors.Error as error:
        raise ActionError(str(error)) from error
    window.notes += document.notes
    window.documents[url] = path
    window.traffic.written[url] = search.document_page(path.name, document.text[:MAX_CHARACTERS])
    await (window.page.reload() if _unanchored(window.page.url) == url else window.page.goto(url))


async def _save(download: Download, workspace: Path) -> Path:
    try:
        async with asyncio.timeout(MAX_SECONDS):
            source = await download.path()
        return await asyncio.to_thread(keep, source, workspace, download.suggested_filename)
    except TimeoutError:
        raise ActionError(f"The download took over {MAX_SECONDS} seconds, and was stopped.") from None
    except OSError as error:
        raise ActionError(f"The download could not be saved: {error.strerror}.") from error
    finally:
        with suppress(Error):
            await download.cancel()
            await download.delete()
