"""Pickles of functions and of objects, in which a class stays the same class in whichever process it is loaded.

Left to itself, cloudpickle writes a class of `__main__` into the pickle of each instance, and loading that replaces the
methods of the user's own class with copies. Here such classes travel once, with the functions, and a worker puts them
into a `__main__` of its own. Plain pickle then finds them by name on both sides.
"""

from __future__ import annotations

import dis
import importlib
import io
import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import repeat
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, WeakSet, WeakValueDictionary

import cloudpickle
import pyarrow as pa

from dalang_worker.failure import Misfit, message_of
from dalang_worker.step import OBJECT_COLUMN
from dalang_worker.values.reading import to_python
from dalang_worker.values.writing import to_arrow

OBJECT_SCHEMA = pa.schema([(OBJECT_COLUMN, pa.binary())])

_PROTOCOL = 5
_MOST_SPARE_BYTES = 1 << 20
"""Of a class that is sent only in case its instances turn up."""

_lock = threading.RLock()
_tokens: WeakKeyDictionary[type, str] = WeakKeyDictionary()
_classes: WeakValueDictionary[str, type] = WeakValueDictionary()
_born_here: WeakSet[type] = WeakSet()
_in_use: WeakSet[type] = WeakSet()
"""The classes of `__main__` that a function or an object has referred to."""
_importable = {"dalang_worker"}
_class_pickles: WeakKeyDictionary[type, bytes] = WeakKeyDictionary()


class _WorkerMain(ModuleType):
    """A worker's `__main__`: the host's classes, each loaded when a pickle first names it."""

    def __init__(self) -> None:
        super().__init__("__main__")
        self.__dalang_spares__: dict[str, bytes] = {}

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dalang_spares__:
            raise AttributeError(
                f"__main__.{name} was not sent to this worker; define it before the operators that use it"
            )
        return pickle.loads(self.__dalang_spares__[name])


def replace_main() -> None:
    """Makes this process one that takes its `__main__` from the pickles that it is given."""
    sys.modules["__main__"] = _WorkerMain()


def _is_named_in_main(kind: type) -> bool:
    if kind.__module__ != "__main__":
        return False
    found: Any = sys.modules["__main__"]
    for name in kind.__qualname__.split("."):
        found = getattr(found, "__dict__", {}).get(name)
    return found is kind


def _token_of(kind: type) -> str:
    with _lock:
        if kind not in _tokens:
            _tokens[kind] = token = os.urandom(16).hex()
            _classes[token] = kind
            _born_here.add(kind)
        return _tokens[kind]


def _adopt(token: str, is_named: bool, fill: Callable[[type, Any], Any], kind: type, state: Any) -> None:
    if kind in _born_here:
        return
    fill(kind, state)
    with _lock:
        _tokens[kind], _classes[token] = token, kind
    main = sys.modules["__main__"]
    if is_named and isinstance(main, _WorkerMain) and "." not in kind.__qualname__:
        setattr(main, kind.__qualname__, kind)


def _known_class(token: str, pickled_class: bytes) -> type:
    kind: type = _classes.get(token) or pickle.loads(pickled_class)
    return kind


def _check_importable(module: str) -> None:
    """A pickle only names what a module holds, so a worker must find that module. One that was made by hand, or
    loaded from a path, is in `sys.modules` and nowhere else."""
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names or package in _importable or package not in sys.modules:
        return
    if package in cloudpickle.list_registry_pickle_by_value():
        return
    if package == "__main__" or not any(finder.find_spec(package, None) for finder in sys.meta_path):
        raise pickle.PicklingError(f"it needs the module {package}, which a worker cannot import")
    _importable.add(package)


_GLOBAL_GENERATORS = (("random", "_inst"), ("numpy.random.mtrand", "_rand"))
"""`random.random` is a method of one of these. With copies of it, all workers would draw the same numbers."""


def _global(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


_CACHED = type(lru_cache(len))


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    """A function under `functools.cache`, which cloudpickle would only name."""
    return lru_cache(**parameters)(function)


def _modules_named_by(value: Any) -> Iterator[str]:
    if isinstance(value, ModuleType):
        yield value.__name__
    elif isinstance(value, CodeType):
        yield from (each.argval for each in dis.get_instructions(value) if each.opname == "IMPORT_NAME")
        if not {"import_module", "__import__"}.isdisjoint(value.co_names):
            yield from (each for each in value.co_consts if isinstance(each, str))
    elif isinstance(module := getattr(value if callable(value) else type(value), "__module__", None), str):
        yield module


class _FunctionPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: Any, used: set[type] | WeakSet[type], modules: set[str]) -> None:
        super().__init__(file, _PROTOCOL)
        self._used = used
        self._modules = modules

    def reducer_override(self, value: Any) -> Any:
        self._modules.update(_modules_named_by(value))
        for module, name in _GLOBAL_GENERATORS:
            if module in sys.modules and value is getattr(sys.modules[module], name, _GLOBAL_GENERATORS):
                return _global, (module, name)
        if type(value) is _CACHED and (value.__module__ == "__main__" or "<locals>" in value.__qualname__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        reduced = super().reducer_override(value)
        if isinstance(value, ModuleType):
            _check_importable(value.__name__)
        elif reduced is NotImplemented and isinstance(value, type | FunctionType):
            _check_importable(value.__module__)
        # Six items are a class by value, of which the last fills an empty class with its members.
        if not (isinstance(value, type) and isinstance(reduced, tuple) and len(reduced) == 6):
            return reduced
        if is_named := _is_named_in_main(value):
            self._used.add(value)
        return (*reduced[:5], partial(_adopt, _token_of(value), is_named, reduced[5]))


class _ObjectPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, type):
            return super().reducer_override(value)
        if _is_named_in_main(value):
            _in_use.add(value)
            return NotImplemented
        if value not in _class_pickles:
            reduced = super().reducer_override(value)
            if not (isinstance(reduced, tuple) and len(reduced) == 6):
                return reduced
            _class_pickles[value] = _by_value(value, set(), set())
        return _known_class, (_token_of(value), _class_pickles[value])


class _Bounded(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > _MOST_SPARE_BYTES:
            raise OverflowError("it is large")
        return super().write(data)


def _by_value(value: Any, used: set[type] | WeakSet[type], modules: set[str], file: io.BytesIO | None = None) -> bytes:
    file = io.BytesIO() if file is None else file
    _FunctionPickler(file, used, modules).dump(value)
    return file.getvalue()


class _Parcel(NamedTuple):
    function: bytes
    classes: dict[str, bytes]
    modules: list[str]


def dump_function(function: Any, meets_objects: bool) -> bytes:
    """A pickle that holds all that `function` needs of `__main__`.

    One that `meets_objects` may be given an instance of any class there, so those go along.
    """
    own: set[type] = set()
    modules: set[str] = set()
    try:
        data = _by_value(function, own, modules)
    finally:
        _in_use.update(own)
    classes = {}
    for name, kind in list(vars(sys.modules["__main__"]).items()) if meets_objects else ():
        if not (isinstance(kind, type) and kind.__module__ == "__main__" and kind.__qualname__ == name) or kind in own:
            continue
        try:
            classes[name] = _by_value(kind, set(), modules, None if kind in _in_use else _Bounded())
        except Exception as error:
            if kind in _in_use:
                raise pickle.PicklingError(f"it may be given a {name}, and that class fails with: {error}") from error
    return pickle.dumps(_Parcel(data, classes, sorted(modules)), _PROTOCOL)


def modules_of(payload: bytes | memoryview) -> list[str]:
    """Those that the function in a pickle of `dump_function` refers to, or imports when it runs."""
    parcel: _Parcel = pickle.loads(payload)
    return parcel.modules


def load_function(payload: bytes | memoryview) -> Any:
    parcel = pickle.loads(payload)
    if not isinstance(parcel, _Parcel):
        return parcel
    main = sys.modules["__main__"]
    if isinstance(main, _WorkerMain):
        for name, data in parcel.classes.items():
            # A notebook may have defined it again since this worker's last job.
            if main.__dalang_spares__.get(name) != data:
                main.__dalang_spares__[name] = data
                vars(main).pop(name, None)
    return pickle.loads(parcel.function)


class _WithoutMain(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module == "__main__":
            raise pickle.PicklingError(f"it needs __main__.{name}, which is pickled only by its name")
        return super().find_class(module, name)


def try_loading(payload: bytes) -> None:
    """Raises what a worker would raise on loading it, as far as this process can tell."""
    _WithoutMain(io.BytesIO(pickle.loads(payload).function)).load()


def _careful_dumps(value: Any) -> bytes:
    file = io.BytesIO()
    try:
        _ObjectPickler(file, _PROTOCOL).dump(value)
    except Exception as error:
        raise Misfit(
            f"an element of type {type(value).__name__} cannot be pickled ({message_of(error)}); "
            "only what can be pickled may leave a chain of Python functions"
        ) from error
    return file.getvalue()


def _pickles(objects: Sequence[Any]) -> list[bytes]:
    try:
        plain = list(map(pickle.dumps, objects, repeat(_PROTOCOL)))
    except Exception:
        return list(map(_careful_dumps, objects))
    # The host's pickle may name a function of `__main__`, which no worker has, or a class that workers must be sent.
    is_sound = isinstance(sys.modules["__main__"], _WorkerMain) or b"__main__" not in b"".join(plain)
    return plain if is_sound and len(plain) == len(objects) else list(map(_careful_dumps, objects))


def dumps(value: Any) -> bytes:
    """One object, for `pickle.loads` in the host or in any of its workers."""
    return _pickles([value])[0]


def pickled(objects: Sequence[Any]) -> pa.Array:
    """A binary column with a pickle of each object."""
    return to_arrow(_pickles(objects), OBJECT_SCHEMA.field(0))


def unpickled(column: pa.Array | pa.ChunkedArray) -> list[Any]:
    loads = pickle.loads
    return [None if data is None else loads(data) for data in to_python(column)]


def pack(objects: Sequence[Any]) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([pickled(objects)], schema=OBJECT_SCHEMA)


def unpack(batch: pa.RecordBatch | pa.Table) -> list[Any]:
    return unpickled(batch.column(0))
