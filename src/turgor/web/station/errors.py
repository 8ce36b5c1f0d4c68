"""Mistakes that HTTP has a status of its own for."""

from turgor.core.errors import InputError


class NotFound(InputError):
    pass


class OverLimit(InputError):
    pass
