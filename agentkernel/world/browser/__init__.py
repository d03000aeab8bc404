"""A real Chromium, described as text. Playwright is imported only when a page is first opened."""

from agentkernel.world.browser.browser import Browser
from agentkernel.world.browser.observation import Observation

__all__ = ["Browser", "Observation"]
