"""What the lessons share: their model, their recorded hints, and the checks of their exercises."""

from course.lesson import begin, check, hints

__all__ = ["begin", "check", "hints"]
