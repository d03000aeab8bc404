"""The errors that services raise."""

from agentkernel.core.errors import Error


class ServiceError(Error):
    """A service refused an operation. `status` is the HTTP status that the intranet gives for it."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class Unavailable(ServiceError):
    """The service is down."""

    def __init__(self, message: str) -> None:
        super().__init__(message, 503)
