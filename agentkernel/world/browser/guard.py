"""Decides which addresses and files a browser may reach.

An allow-list always holds. Private addresses and local files are open until the browser has shown
something from the internet; after that, only those that a person names are.
"""

import asyncio
import ipaddress
import socket
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from agentkernel.core.errors import Error
from agentkernel.world.browser.settings import Settings
from agentkernel.world.files import rules
from agentkernel.world.files.keys import is_key_name

INTERACTIONS = ("click", "type", "select", "hover", "drag", "press", "upload", "dialog")
"""The actions that a page can answer with a write."""


class ActionError(Error):
    """An action did not work. It becomes an observation, and the browser carries on."""


class Endpoint(NamedTuple):
    host: str
    port: int

    @classmethod
    def of(cls, url: str) -> "Endpoint":
        """Parse a URL's host and port. The host is empty if `url` has none, or is malformed."""
        try:
            parts = urlsplit(url)
            port = parts.port or (443 if parts.scheme == "https" else 80)
        except ValueError:
            return cls("", 80)
        return cls((parts.hostname or "").rstrip("."), port)

    def __str__(self) -> str:
        return self.host if self.port in (80, 443) else f"{self.host}:{self.port}"


class Location(NamedTuple):
    addresses: list[str]
    private: bool
    port: int | None = None
    """If it is not the one that was asked for."""


def is_private(address: str) -> bool:
    parsed = ipaddress.ip_address(address)
    return not (getattr(parsed, "ipv4_mapped", None) or parsed).is_global


async def locate(host: str) -> Location:
    name = "localhost" if host.endswith(".localhost") else host
    try:
        found = await asyncio.get_running_loop().getaddrinfo(name, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return Location([], private=False)  # an upstream proxy may still know the name
    addresses = list(dict.fromkeys(str(item[4][0]) for item in found))
    return Location(addresses, any(map(is_private, addresses)))


def local_path(url: str) -> Path:
    from urllib.request import url2pathname  # slow to import

    return Path(url2pathname(urlsplit(url).path)).resolve()


class NetworkGuard:
    def __init__(self, settings: Settings, workspace: Path) -> None:
        self._settings = settings
        self._workspace = workspace
        self._named_folders: list[Path] = []
        self.exposed = False
        """Something from the internet has been shown, and may be steering whoever drives the browser."""
        self.granted: set[Endpoint] = set()
        """Private endpoints that stay open even so: the present local page's, and those a person named."""
        self.public: set[str] = set()
        self.simulated: dict[Endpoint, Callable[[], Endpoint]] = {}
        """Sites that are part of the run's own world, each with the way to find its server on loopback.

        What is sent to one can be taken back, and needs no approval."""
        self.approved: set[str] | None = None
        """The only sites to which scripts may write during an approved action. `None` is any."""
        self.on_exposure: Callable[[], None] = lambda: None
        self._opening: dict[str, bool] = {}

    def lists(self, endpoint: Endpoint) -> bool:
        sites = self._settings.sites
        return sites is None or endpoint in self.simulated or any(site.covers(*endpoint) for site in sites)

    def trusts(self, endpoint: Endpoint) -> bool:
        """Whether the settings open this private endpoint to any page."""
        sites = self._settings.sites or ()
        return self._settings.private or any(s.host == endpoint.host and s.covers(*endpoint) for s in sites)

    def opens(self, endpoint: Endpoint) -> bool:
        """Whether this private endpoint may be reached now."""
        is_open = not self.exposed or endpoint in self.granted or endpoint in self.simulated
        return is_open or self.trusts(endpoint)

    async def admit(self, endpoint: Endpoint) -> Location:
        """Check an endpoint, and return the addresses to connect to.

        Use only these: a second look-up could give others.
        """
        if not self.lists(endpoint):
            raise ActionError(f"{endpoint} is blocked: it is not on the list of allowed sites.")
        if endpoint in self.simulated:
            server = self.simulated[endpoint]()
            return Location([server.host], private=True, port=server.port)
        location = await locate(endpoint.host)
        if not location.private:
            if location.addresses:
                self.reached_internet(endpoint.host)
        elif self.opens(endpoint):
            self.granted.add(endpoint)
        else:
            raise ActionError(
                f"{endpoint} is blocked: a page from the internet cannot lead to a private address."
            )
        return location

    def admit_file(self, url: str) -> None:
        path = None if urlsplit(url).netloc else local_path(url)
        if path and any(map(path.is_relative_to, self._named_folders)):
            return
        if self.exposed and not self._settings.private:
            raise ActionError("That file is blocked: a page from the internet cannot lead to local files.")
        if not (path and path.is_relative_to(self._workspace)):
            raise ActionError("That file is blocked: it is outside the workspace.")
        self.refuse_private_file(path)

    def refuse_private_file(self, path: Path) -> None:
        """Raise for a file that the FileSurfer hides, so that the browser cannot open or upload it."""
        parts = path.relative_to(self._workspace).parts
        if any(map(is_key_name, parts)):
            raise ActionError(f"That file is blocked: it {rules.HOLDS_KEYS}.")
        if any(rules.is_ignored(part) and part != "node_modules" for part in parts):  # a page's scripts
            raise ActionError("That file is blocked: it is a tool's own data.")

    def grant(self, url: str) -> None:
        """Allow `url`, because a person asked for it and no page led there."""
        if url.startswith("file:"):
            self._named_folders.append(local_path(url).parent)
        else:
            self.granted.add(Endpoint.of(url))

    def opening(self, host: str, whole_tab: bool) -> None:
        """Note that a page or a frame is being loaded from `host`, which may not have been looked up yet."""
        self._opening[host] = whole_tab or self._opening.get(host, False)
        if host in self.public:
            self.reached_internet(host)

    def reached_internet(self, host: str) -> None:
        self.public.add(host)
        if host in self._opening:  # a local page's scripts and images may come from anywhere
            self.expose(whole_tab=self._opening.pop(host))

    def expose(self, whole_tab: bool) -> None:
        self.exposed = True
        if whole_tab:
            self.granted.clear()
            self._named_folders.clear()
        self.on_exposure()
