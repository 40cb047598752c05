"""Modules that hold parameters. A tensor put in one becomes a parameter, and any other value is just kept."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, KeysView, Mapping
from typing import Any, NoReturn, Self, TypeAlias

from ..._tensor import Tensor
from ..parameter import Parameter
from .module import Module
from .utils import _pairs, _position

_Entries: TypeAlias = "Mapping[str, Any] | Iterable[tuple[str, Any]] | ParameterDict"


class _ParameterContainer(Module):
    def _put(self, name: str, value: Any) -> None:
        is_plain_tensor = isinstance(value, Tensor) and not isinstance(value, Parameter)
        setattr(self, name, Parameter(value) if is_plain_tensor else value)

    def _describe(self, entries: Iterable[tuple[object, Any]], type_of: Callable[[Tensor], object]) -> str:
        def describe(value: Any) -> str:
            if not isinstance(value, Tensor):
                return f"Object of type: {type(value).__name__}"
            return f"Parameter containing: [{type_of(value)} of size {'x'.join(map(str, value.size()))}]"

        return "\n".join(f"  ({key}): {describe(value)}" for key, value in entries)

    def __call__(self, *_args: Any, **_kwargs: Any) -> NoReturn:
        raise RuntimeError(f"a {type(self).__name__} only holds parameters, and cannot be called")


class ParameterList(_ParameterContainer):
    """A list whose tensors count as parameters."""

    def __init__(self, values: Iterable[Any] | None = None) -> None:
        super().__init__()
        self._size = 0
        if values is not None:
            self.extend(values)

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(self._size))

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return type(self)().extend(list(self)[index])
        return getattr(self, str(_position(index, self._size)))

    def __setitem__(self, index: int, value: Any) -> None:
        self._put(str(_position(index, self._size)), value)

    def __iadd__(self, values: Iterable[Any]) -> Self:
        return self.extend(values)

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if not name.isdigit()]

    def append(self, value: Any) -> Self:
        """Add a value at the end."""
        self._put(str(self._size), value)
        self._size += 1
        return self

    def extend(self, values: Iterable[Any]) -> Self:
        """Add several values at the end."""
        if isinstance(values, Tensor):
            raise TypeError(f"expected several values, but got one tensor of shape {list(values.shape)}; use append")
        for value in list(values):
            self.append(value)
        return self

    def extra_repr(self) -> str:
        return self._describe(enumerate(self), lambda tensor: tensor.dtype)


class ParameterDict(_ParameterContainer):
    """A dict whose tensors count as parameters. The entries of a plain dict are added in the order of their keys."""

    def __init__(self, parameters: _Entries | None = None) -> None:
        super().__init__()
        self._keys: dict[str, None] = {}
        if parameters is not None:
            self.update(parameters)

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __reversed__(self) -> Iterator[str]:
        return reversed(self._keys)

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __getitem__(self, key: str) -> Any:
        return getattr(self, key)

    def __setitem__(self, key: str, value: Any) -> None:
        self._put(key, value)
        self._keys[key] = None

    def __delitem__(self, key: str) -> None:
        del self._keys[key]
        delattr(self, key)

    def __or__(self, other: _Entries) -> ParameterDict:
        return self.copy().__ior__(other)

    def __ror__(self, other: Mapping[str, Any]) -> Any:
        return {**other, **dict(self.items())} if isinstance(other, Mapping) else NotImplemented

    def __ior__(self, other: _Entries) -> Self:
        self.update(other)
        return self

    def keys(self) -> KeysView[str]:
        """The names."""
        return self._keys.keys()

    def values(self) -> Iterator[Any]:
        """The values."""
        return (self[key] for key in self._keys)

    def items(self) -> Iterator[tuple[str, Any]]:
        """The names with their values."""
        return ((key, self[key]) for key in self._keys)

    def get(self, key: str, default: Any = None) -> Any:
        """The value of `key`, or else `default`."""
        return self[key] if key in self._keys else default

    def setdefault(self, key: str, default: Any = None) -> Any:
        """The value of `key`, which is first set to `default` if it has none."""
        if key not in self._keys:
            self[key] = default
        return self[key]

    def pop(self, key: str) -> Any:
        """Remove a value, and return it."""
        value = self[key]
        del self[key]
        return value

    def popitem(self) -> tuple[str, Any]:
        """Remove the last entry, and return it."""
        if not self._keys:
            raise KeyError("popitem(): the ParameterDict is empty")
        key = next(reversed(self._keys))
        return key, self.pop(key)

    def clear(self) -> None:
        """Remove every entry."""
        for key in list(self._keys):
            del self[key]

    def copy(self) -> ParameterDict:
        """Another dict of the same parameters."""
        return ParameterDict(self)

    def fromkeys(self, keys: Iterable[str], default: Any = None) -> ParameterDict:
        """A new dict with `default` under each key."""
        return ParameterDict((key, default) for key in keys)

    def update(self, parameters: _Entries) -> None:
        """Add or replace entries, from a mapping or from pairs."""
        if isinstance(parameters, OrderedDict | ParameterDict):
            parameters = parameters.items()
        for key, value in sorted(parameters.items()) if isinstance(parameters, Mapping) else _pairs(parameters):
            self[key] = value

    def extra_repr(self) -> str:
        return self._describe(self.items(), lambda tensor: tensor.type())
