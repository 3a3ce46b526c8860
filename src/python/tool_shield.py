"""Another name for the tsjail module."""

from tsjail import *  # noqa: F401,F403
from tsjail import __all__ as __all__  # noqa: F401
