"""What Fraise raises and warns, in process and over HTTP alike.

FraiseError              the base; by itself, a server that cannot be reached
├── FraiseQueryError     the arguments cannot be written as a query; nothing was sent
└── FraiseAPIError       the database refused the request or failed to run it
FraiseWarning            the query ran, but may not be what was meant
"""

__all__ = ["FraiseAPIError", "FraiseError", "FraiseQueryError", "FraiseWarning"]


class FraiseError(Exception):
    """The base of every error that Fraise raises."""


class FraiseQueryError(FraiseError):
    """The arguments cannot be written as a query. Nothing was sent."""


class FraiseAPIError(FraiseError):
    """The database refused a request or failed to run it.

    `status_code` is the HTTP status that says why, in process too: 400 for a wrong query, 401 or
    403 for a key, 429 for overload, 503 for a store out of reach, 507 for a full disk.
    """

    def __init__(self, status_code: int, message: str) -> None:
        super().__init__(status_code, message)
        self.status_code = status_code
        self.message = message

    def __str__(self) -> str:
        return f"[{self.status_code}] {self.message}"


class FraiseWarning(UserWarning):
    """The call succeeded, but something in it could not help or may not be what was meant."""
