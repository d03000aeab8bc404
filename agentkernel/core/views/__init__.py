"""Views of a run's steps: tables, comparisons, traces and figures."""
