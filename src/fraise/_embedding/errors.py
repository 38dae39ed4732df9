"""The one error of this package."""


class ModelError(Exception):
    """The model cannot be used. The message names the cause and the repair."""
