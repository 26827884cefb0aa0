"""``functools.cached_property`` as it is from Python 3.12 on.

In 3.11 every instance of a class shares one lock, so that threads take turns to fill them.
"""

import functools
from typing import Any, TypeVar

_Value = TypeVar("_Value")


class cached_property(functools.cached_property[_Value]):
    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self
        return instance.__dict__.setdefault(self.attrname, self.func(instance))
