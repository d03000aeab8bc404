"""Types into a field, checks that the field kept the text, and puts the old value back if it did not.

A mask's punctuation, or another format of the same date or number, does not count as a change to the text.
Nor does a page's reset of a field whose text it has sent or listed. Enter is not pressed if the text was
not kept, or if typing has already sent the form or opened another page.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from agentkernel.core.secrets import HIDDEN, redact
from agentkernel.core.text import one_line
from agentkernel.world.browser.elements import Element
from agentkernel.world.browser.field_values import amounts, is_kept, is_moment, moments
from agentkernel.world.browser.guard import ActionError
from agentkernel.world.browser.passwords import Passwords
from agentkernel.world.browser.reader import PageReader
from agentkernel.world.browser.window import Window

_PARSED = ("date", "time", "datetime-local", "month", "week", "color", "range", "number")
"""Types of input that replace a value which they cannot read."""
_MAX_KEYS = 200
_AROUND_A_TAG = " \N{MULTIPLICATION SIGN}\N{MULTIPLICATION X}"


@dataclass(frozen=True)
class Field:
    """A field at one moment, as js/fields.js reads it."""

    type: str
    value: str
    editable: bool
    read_only: bool
    max_length: int
    format: str
    example: str
    limits: Mapping[str, str]
    complaint: str
    """The browser's objection to the value."""
    in_form: bool
    suggests: bool
    checks_on_leaving: bool
    page_length: int

    def quote(self) -> str:
        if not self.value:
            return "nothing"
        return HIDDEN if self.type == "password" else f'"{one_line(redact(self.value), 100)}"'

    def wants(self) -> str:
        """A sentence on the form that it takes, if that is known."""
        if self.type in ("number", "range"):
            limits = ", ".join(f"{name} {value}" for name, value in self.limits.items())
            return " It takes a number such as 1234.5." if not limits else f" It takes a number ({limits})."
        if self.format:
            return f" It takes the form {self.format}."
        return f' Its hint is "{one_line(self.example, 160)}".' if self.example else ""


class Typist:
    """Does one `type` action, and waits for the page to settle after it."""

    def __init__(self, window: Window, reader: PageReader, element: Element, passwords: Passwords) -> None:
        self._window = window
        self._reader = reader
        self._element = element
        self._passwords = passwords
        self._label = element.line.label

    async def type(self, text: str, enter: bool) -> None:
        before = await self._read("startTyping")
        if before is None or not before.editable:
            raise ActionError(f"{self._label} does not take that text: it is not a text field.")
        if before.type == "password":
            self._passwords.add(text)
        text = await self._prepare(before, text)
        # Outside a form, Enter and leaving often run the same script, which would then run twice.
        may_leave = not enter or before.in_form or is_moment(text)
        traffic = self._window.traffic
        after = await self._enter(before, text, may_leave=may_leave)
        if after and _lost(text, after) and not traffic.held:
            if await self._element.call("wasPassedOn", text):
                after = None
            elif not (before.value or after.value) and await self._was_taken(text):
                self._window.notes.append("The page took the text, and emptied the field.")
                return
            elif _fits_keys(before, text) and not (traffic.wrote() or traffic.carried(text)):
                # Some masks follow only keys.
                after = await self._enter(before, text, by_keys=True, may_leave=may_leave)
            if after and _lost(text, after) and not traffic.held:
                raise await self._undo(before, after)
        if enter and (traffic.response or await self._element.form_was_submitted()):
            self._window.notes.append("The page went on by itself, so Enter was not pressed.")
        elif enter:
            is_unjudged = bool(not may_leave and after and _can_be_left(before, text, after))
            await self._press_enter(before, text, is_unjudged)
        elif after and after.complaint and text:
            self._window.notes.append(f"The field objects: {after.complaint}")

    async def _was_taken(self, text: str) -> bool:
        """Whether the page has sent the text or listed it, as it does with a scanned code or a new tag."""

        def times_listed() -> int:
            names = (line.name or line.label for line in self._reader.lines)
            return sum(name.strip(_AROUND_A_TAG) == text.strip() for name in names)

        before = times_listed()
        await self._reader.read()
        return self._window.traffic.carried(text) or times_listed() > before

    async def _prepare(self, field: Field, text: str) -> str:
        """The text as this field takes it. What it cannot take is refused before the field is touched."""

        def refusal(cause: str) -> ActionError:
            return ActionError(f"{self._label} {cause}. It still holds {field.quote()}.{field.wants()}")

        if field.read_only:
            cause = f"it is read-only, and holds {field.quote()}. A click may open a way to change it"
            raise self._element.unusable(cause)
        if field.type not in ("textarea", "editor"):
            text = re.sub(r"\r?\n", " ", text.rstrip("\r\n"))
        if 0 <= field.max_length < (length := len(text.encode("utf-16-le", "surrogatepass")) // 2):
            raise refusal(f"takes at most {field.max_length} characters, and that text has {length}")
        if field.type not in _PARSED or not (text.strip() or field.type in ("range", "color")):
            return text
        text = text.strip()
        if len(meanings := sorted(moments(text, field.type))) > 1:
            raise refusal(f"does not take that text, which could mean {' or '.join(meanings)}")
        if (
            field.type in ("number", "range")
            and re.fullmatch(r"[\d ,.+-]+", text)
            and len(amounts(text)) == 1
        ):
            text = text if re.fullmatch(r"-?\d+", text) else f"{amounts(text).pop():f}"
        text = meanings[0] if meanings else text
        taken = await self._element.call("tryValue", text)
        if not (taken and is_kept(text, taken)):
            raise refusal("does not take that text")
        return str(taken)

    async def _enter(
        self, before: Field, text: str, by_keys: bool = False, may_leave: bool = True
    ) -> Field | None:
        """Put the text in, and return the field once the page has had its say."""
        handle, keyboard, timeout = self._element.handle, self._window.page.keyboard, self._element.timeout
        await handle.fill("" if by_keys else text, timeout=timeout)
        # Suggestions often wait for a key, which filling does not press.
        await (keyboard.type(text) if by_keys else keyboard.press("Shift"))
        await self._window.settle()
        after = await self._read()
        if may_leave and after and _can_be_left(before, text, after):
            await self._element.handle.evaluate("field => field.blur()")
            await self._window.settle()
            if after := await self._read():
                await self._element.handle.focus()
                await self._window.settle()
        return after

    async def _press_enter(self, before: Field, text: str, is_unjudged: bool) -> None:
        """`is_unjudged` says that the field checks its text when it is left, and has not been left."""
        element, traffic = self._element, self._window.traffic
        events = traffic.events
        await element.read("watchForm")
        await self._window.page.keyboard.press("Enter")
        await self._window.settle()
        after = await self._read()
        if after is None or traffic.held:
            return
        # Enter may rightly reset a field or take a suggestion, but a date must not become another.
        must_stay = (after.value or before.value) if is_moment(text) else (is_unjudged and after.value)
        if must_stay and _lost(text, after):
            is_reset = after.value in ("", before.value)
            if not (is_reset and (traffic.carried(text) or await element.form_was_submitted())):
                raise await self._undo(before, after)
        if events == traffic.events and not after.suggests and (refusal := await element.form_refusal()):
            raise ActionError(f"The text was typed, but the form was not sent. {refusal}")

    async def _undo(self, before: Field, after: Field) -> ActionError:
        now: Field | None = after
        for by_keys in (False, True):
            if now and now.value != before.value:
                now = await self._enter(before, before.value, by_keys)
        made = "" if after.value == before.value else f": the page made it {after.quote()}"
        if now is None or now.value == before.value:
            holds = f"It {'again' if made else 'still'} holds {before.quote()}"
        else:
            holds = f"It held {before.quote()}, which could not be put back, and now holds {now.quote()}"
        return ActionError(f"{self._label} did not keep that text{made}. {holds}.{after.wants()}")

    async def _read(self, function: str = "readField") -> Field | None:
        facts = await self._element.read_anew(function)
        return Field(**facts) if facts else None


def _can_be_left(before: Field, text: str, after: Field) -> bool:
    """Whether a field judges its text only when it is left, and leaving would close no suggestions."""
    may_suggest = after.suggests or after.page_length > before.page_length
    return after.checks_on_leaving and not _lost(text, after) and (is_moment(text) or not may_suggest)


def _fits_keys(field: Field, text: str) -> bool:
    """Whether the text can be typed key by key."""
    return field.type not in _PARSED and 0 < len(text) <= _MAX_KEYS and "\n" not in text


def _lost(text: str, field: Field) -> bool:
    if field.suggests and text and field.value.casefold().startswith(text.casefold()):  # it completes words
        return False
    return field.value != text if field.type == "password" else not is_kept(text, field.value)
