from tests.support.researcher import researcher, services  # noqa: F401
