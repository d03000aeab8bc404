"""Reading and replacing the data of SQLite and DuckDB databases that may be in use."""


class Unavailable(Exception):
    """A database cannot be read or replaced now. The message is worded to follow its name."""


OPEN_TRANSACTION = "has an open transaction"
