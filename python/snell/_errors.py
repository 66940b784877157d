"""What Snell raises and warns of."""

from collections.abc import Iterable


class Error(Exception):
    """Why there is no answer.

    Attributes:
        code: As in the service's replies, such as `invalid_request`, `past_limit` or `out_of_time`.
            Codes are stable; messages are not.
        errors: A dict for each faulty field, with its path under `field` and its `message`.
    """

    __module__ = "snell"

    def __init__(
        self, message: str, code: str = "invalid_request", errors: Iterable[dict[str, str]] = ()
    ) -> None:
        super().__init__(message)
        self.code = code
        self.errors = list(errors)


class TableWarning(UserWarning):
    """Some rows of a DataFrame have no result, or something was taken for granted in reading it."""

    __module__ = "snell"
