from tests.support.browsing import browser, internet, names, site  # noqa: F401
