"""What the lessons share: their folders, their model, their recorded hints, and their exercises' checks."""

from course.lesson import begin, check, hints, start_afresh

__all__ = ["begin", "check", "hints", "start_afresh"]
