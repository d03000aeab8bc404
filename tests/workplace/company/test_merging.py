"""The merge of lines, against git's own."""

import random
import shutil
import subprocess

import pytest

from agentkernel.workplace.company.git.merging import merged

NAMES = ("ours", "theirs")


def edited(chance, lines, new):
    lines = list(lines)
    for _ in range(chance.randint(0, 3)):
        start = chance.randint(0, len(lines))
        lines[start : start + chance.randint(0, 2)] = [new() for _ in range(chance.randint(0, 2))]
    return lines


def versions(seed):
    """No line comes twice in a file, so there is one shortest diff. Some edits are made on both sides."""
    chance, numbers = random.Random(seed), iter(range(1000))

    def new():
        return b"line %d\n" % next(numbers)

    base = [new() for _ in range(chance.randint(0, 16))]
    shared = edited(chance, base, new) if seed % 3 == 0 else base
    texts = [b"".join(lines) for lines in (base, edited(chance, shared, new), edited(chance, shared, new))]
    return [text.removesuffix(b"\n") if chance.random() < 0.1 else text for text in texts]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_it_conflicts_when_git_does_and_otherwise_gives_gits_text(tmp_path):
    outcomes = []
    for seed in range(200):
        texts = versions(seed)
        for name, text in zip(("base", *NAMES), texts, strict=True):
            (tmp_path / name).write_bytes(text)
        git = subprocess.run(
            ["git", "merge-file", "-p", "ours", "base", "theirs"], cwd=tmp_path, capture_output=True
        )
        text, is_clean = merged(*texts, NAMES)
        assert is_clean == (git.returncode == 0), seed
        if is_clean:
            assert text == git.stdout, seed
        outcomes.append(is_clean)
    assert 40 < sum(outcomes) < 160


def test_no_new_line_is_lost_even_among_lines_that_repeat():
    for seed in range(500):
        chance = random.Random(seed)
        base = chance.choices([b"\n", b"}\n", b"a\r\n", b"b\rc\n"], k=chance.randint(0, 20))
        sides = [edited(chance, base, lambda c=chance: b"%f\n" % c.random()) for _ in NAMES]
        old, ours, theirs = map(b"".join, (base, *sides))
        assert merged(old, ours, old, NAMES) == merged(old, old, ours, NAMES) == (ours, True)
        assert merged(old, ours, ours, NAMES) == (ours, True)
        text, is_clean = merged(old, ours, theirs, NAMES)
        assert all(text.count(line) == 1 for side in sides for line in side if line not in base)
        assert is_clean == (b"<<<<<<<" not in text)
        assert not is_clean or merged(old, theirs, ours, NAMES) == (text, True)


def test_markers_hold_only_what_differs_and_stand_on_lines_of_their_own():
    assert merged(b"a\nb", b"a\nsame\nmine", b"a\nsame\nyours", NAMES) == (
        b"a\nsame\n<<<<<<< ours\nmine\n=======\nyours\n>>>>>>> theirs\n",
        False,
    )
