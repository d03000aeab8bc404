"""Run as each kernel starts, so that a lesson can give advice even before its first cell has run.

scripts/lab names this file in PYTHONSTARTUP, and binder/postBuild installs it. It leaves no variable behind.
"""


def _watch_lesson() -> None:
    import os
    from pathlib import Path

    notebook = Path(Path(os.environ.get("JPY_SESSION_NAME", "")).name)
    if notebook.suffix == ".ipynb" and notebook.is_file() and Path("course/advice.py").is_file():
        from course import advice, lesson

        if notebook.stem in lesson.lessons():
            advice.watch(notebook.stem)


_watch_lesson()
del _watch_lesson
