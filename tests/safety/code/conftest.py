from tests.support.lab import lab, services  # noqa: F401
