"""Decides which topics a message raises. The numbers were chosen on the tuning half of its benchmark."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from agentkernel.workplace.company.colleagues.embeddings import encoder
from agentkernel.workplace.company.colleagues.wording import (
    VAGUE,
    asks,
    content_words,
    mentions,
    sentences,
    without_greeting,
)

THRESHOLD = 0.19
_FOLLOW_UP_BONUS = 0.13
_KEYWORDS_BONUS = 0.15  # for having all of them
_NAME_BONUS = 0.1  # for naming the client, person or ticket that a topic is on
_TIE = 0.03
_MAX_SENTENCES = 40
_MAX_WORDS = 60

# A word that is nearer to one of these than to a topic counts against it, as in "data on giraffes".
_OTHER_SUBJECTS = """food meal lunch dinner breakfast snack restaurant cooking drink coffee tea beer wine
    animal pet dog cat bird wildlife sport football game exercise fitness music song concert film television
    novel theatre weather rain temperature country city mountain river geography science physics biology
    astronomy mathematics history politics religion philosophy family children birthday wedding party weekend
    hobby favourite fun joke health doctor medicine clothes fashion colour shopping plant garden flower train
    bus flight hotel taxi furniture desk chair stationery kitchen toilet computer laptop printer phone
    keyboard password email wifi salary payroll insurance""".split()  # noqa: SIM905
_REFERS_BACK = re.compile(r"(?i)\b(?:it|them|they|those|these|ones?)\b")
_OTHER_SCRIPT = re.compile(r"[^\W\x00-\u024f]")


@dataclass(frozen=True)
class Topic:
    about: tuple[str, ...]
    """The words or phrases that name it."""
    context: str = ""
    """Whatever else says what it is, such as the answer."""
    on: tuple[str, ...] = ()
    """The names of whom or what it is on."""

    @cached_property
    def text(self) -> str:
        return f"{', '.join(phrase for phrase in self.about if content_words(phrase))}. {self.context}"

    @cached_property
    def stems(self) -> tuple[str, ...]:
        return tuple(content_words(" ".join(self.about)))


@dataclass(frozen=True)
class Utterance:
    """A message, as its reader understands it."""

    text: str
    names: Collection[str] = ()
    """People's names in lower case, which say little of the subject."""
    follows: str = ""
    """What the reader had written to the sender, unasked."""

    def raised(self, topics: Sequence[Topic], threshold: float = THRESHOLD) -> list[int]:
        """Return the indexes of the topics that it raises. Raises `SetupError` if that needs the encoder."""
        if len(_OTHER_SCRIPT.findall(self.text)) > len(self.text) / 3:  # the encoder knows only English
            return self.mentioned(topics)
        found = {topic.about for topic in topics if self._names_plainly(topic)}
        if any(topic.about not in found for topic in topics) and (self._words(self._body) or self._asks_back):
            topics = [self._in_context(topic) for topic in topics]
            for passage in self._passages:
                scores = [self._score(passage, topic) for topic in topics]
                least = max(threshold, max(scores) - _TIE)
                found |= {topic.about for topic, score in zip(topics, scores, strict=True) if score >= least}
        return [index for index, topic in enumerate(topics) if topic.about in found]

    def mentioned(self, topics: Sequence[Topic]) -> list[int]:
        """Return the indexes of the topics that it has a keyword of."""
        return [index for index, topic in enumerate(topics) if mentions(self.text, topic.about)]

    def _names_plainly(self, topic: Topic) -> bool:
        """Whether it has a whole phrase or an identifier of the topic, two of its keywords, or no others."""
        said = [phrase for phrase in topic.about if mentions(self._body, [phrase])]
        if any(re.search(r"\d|\w\W+\w", phrase) for phrase in said):
            return True
        stems, words = tuple(content_words(" ".join(said))), self._words(self._body)
        if sum(word.startswith(stems) for word in words if word not in VAGUE) > 1:
            return True
        is_bare = all(word.startswith(stems) for word in words) if words else len(self._body.split()) <= 3
        return bool(said) and is_bare

    def _score(self, passage: str, topic: Topic) -> float:
        """The similarity of the passage to the topic, less its most foreign word's share."""
        words = self._specific_words(passage)[:_MAX_WORDS]
        others = [word for word in words if not word.startswith(topic.stems)]
        foreign = max([0, *(_foreignness(word, topic) for word in others)])
        penalty = foreign / math.sqrt(len(self._words(passage)) or 1)
        score = encoder().similarity(passage, topic.text) - penalty
        is_follow_up = self._asks_back and self.follows in topic.context
        is_named = mentions(self._body, topic.on)
        keywords = min((len(words) - len(others)) / len(topic.about), 1)
        return score + _FOLLOW_UP_BONUS * is_follow_up + _KEYWORDS_BONUS * keywords + _NAME_BONUS * is_named

    def _in_context(self, topic: Topic) -> Topic:
        """Add what the reader had written to a topic that it was about."""
        if self.follows and encoder().similarity(self.follows, topic.text) >= THRESHOLD:
            return replace(topic, context=f"{topic.context} {self.follows}")
        return topic

    @cached_property
    def _body(self) -> str:
        return without_greeting(self.text)

    @cached_property
    def _passages(self) -> list[str]:
        parts = [part for part in sentences(self._body)[:_MAX_SENTENCES] if self._specific_words(part)]
        return list(dict.fromkeys([self._body, *parts]))

    @cached_property
    def _asks_back(self) -> bool:
        """Whether it is a question that leaves its subject to what the reader had written."""
        is_elliptical = len(self._specific_words(self._body)) <= 2 or _REFERS_BACK.search(self._body)
        return bool(self.follows and asks(self._body) and is_elliptical)

    def _words(self, text: str) -> list[str]:
        return [word for word in content_words(text) if word not in self.names]

    def _specific_words(self, text: str) -> list[str]:
        return [word for word in self._words(text) if word not in VAGUE]


def _foreignness(word: str, topic: Topic) -> float:
    return _nearest(word, _OTHER_SUBJECTS) - _nearest(word, content_words(topic.text)[:_MAX_WORDS])


def _nearest(word: str, others: Sequence[str]) -> float:
    return max((encoder().similarity(word, other) for other in others), default=0)
