"""The browser as a part of the world, so that a fork gets the cookies, storage and page of its step."""

import json
import weakref
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from agentkernel.core.parts import Entry, Manifest
from agentkernel.core.store.chunks import Chunks
from agentkernel.world.browser.guard import Endpoint
from agentkernel.world.browser.session import Session
from agentkernel.world.browser.settings import Settings

NAME = "session"


class BrowserPart:
    def __init__(self, settings: Settings, chunks: Chunks, workspace: Path) -> None:
        self.session = Session(settings, workspace)
        self._chunks = chunks
        self._manifest: Manifest = {}
        self._stored: object = self.session.saved
        weakref.finalize(self, self.session.abandon).atexit = False

    def snapshot(self) -> Manifest:
        session = self.session
        session.save()
        if session.saved is not self._stored:
            page = dict(session.saved)
            if session.passwords.show_in(page["url"]):
                bare = page["url"].partition("?")[0].partition("#")[0]
                page["url"] = "" if session.passwords.show_in(bare) else bare
            state = {
                "page": page,
                "workspace": session.workspace.as_uri(),
                "owner": session.owner,
                "exposed": session.guard.exposed,
                "granted": sorted(session.guard.granted),
                "failed_logins": session.passwords.failed_logins,
            }
            key = self._chunks.put(json.dumps(state, sort_keys=True).encode(), essential=True)
            self._manifest = {NAME: Entry(key, (key,), {"summary": session.passwords.hide(page["url"])})}
            self._stored = session.saved
        return self._manifest

    def restore(self, manifest: Manifest, names: Collection[str]) -> Mapping[str, str]:
        """Restore the saved state without starting Chromium. The page is opened when it is next needed."""
        if NAME not in names:
            return {}
        session, entry = self.session, manifest.get(NAME)
        state = json.loads(self._chunks.get(entry.chunks[0])) if entry else {}
        session.close()
        page = state.get("page", {})
        if "workspace" in state and page["url"].startswith(folder := f"{state['workspace']}/"):
            page["url"] = f"{session.workspace.as_uri()}/{page['url'].removeprefix(folder)}"  # a fork's copy
        session.saved = self._stored = page
        session.owner, session.stale = state.get("owner", ""), False
        # Going back does not make a model forget what it read, nor a site forget a failed login.
        if state.get("exposed") or not session.guard.exposed:
            session.guard.granted = {Endpoint(*pair) for pair in state.get("granted", ())}
        session.guard.exposed |= state.get("exposed", False)
        session.passwords.failed_logins |= state.get("failed_logins", {})
        self._manifest = {NAME: entry} if entry else {}
        return {}

    def active(self) -> AbstractContextManager[object]:
        return nullcontext()

    def close(self) -> None:
        self.session.save()
        self.session.close()
