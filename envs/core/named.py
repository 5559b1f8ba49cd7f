"""Named values over rows of a matrix that has one column per lane.

A task's formulas speak in named tuples, such as `State(held=(shares, options), push=0.0)`. Kernels keep
each number in a row of its own, so that a loop over lanes compiles to vector instructions. The functions
here go between the two. Each takes a template, `like`: a named tuple of the right shape, whose fields are
numbers, tuples of numbers (one for each instrument), or None for a field that is switched off and has no row.

Each function is written in Python, for callers outside kernels and for `NUMBA_DISABLE_JIT`, and beneath
that as the code which Numba unrolls from the template's type.
"""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext

from .compiled import Generator, in_kernels
from .tape import Array

Named = TypeVar("Named")
Item = TypeVar("Item")
Rows = Sequence[Array]
"""One row for each number of a template. Inside a kernel, a pointer to each."""


def leaves(named: object) -> list[object]:
    """The entries of nested tuples in order, without those that are None."""
    if not isinstance(named, tuple):
        return [] if named is None else [named]
    found = []
    for field in named:
        if isinstance(field, tuple):
            found += leaves(field)
        elif field is not None:
            found.append(field)
    return found


def shaped(like: Named, values: Iterator[object]) -> Named:
    """A copy of the template whose entries come from `values`, in the order of `leaves`."""
    if like is None:
        return like
    if not isinstance(like, tuple):
        return cast(Named, next(values))
    fields = [shaped(field, values) for field in like]
    return cast(Named, tuple.__new__(type(like), fields))


def with_item(items: tuple[Item, ...], index: int, value: Item) -> tuple[Item, ...]:
    """A tuple with one entry replaced: how a formula sets one instrument's number."""
    return (*items[:index], value, *items[index + 1 :])


def row_from(array: Array, index: tuple[int, ...]) -> Array:
    """The numbers along the last axis, from this index on."""
    return array[index[:-1]][index[-1] :]


def rows_from(like: object, matrix: Array, start: int, lane: int) -> Rows:
    """The template's rows, which follow one another in `matrix` from row `start`, from a lane on."""
    return list(matrix[start : start + len(leaves(like)), lane:])


def rows_among(tape: Array, t: int, first: int, places: Array, constants: Rows) -> Rows:
    """A template's rows at step t of a packed tape, from episode `first` on.

    Entry k is column `places[k]` or, where that is negative, row k of `constants`.
    """
    return [tape[t, place, first:] if place >= 0 else constants[k] for k, place in enumerate(places)]


def rows_at(grids: Sequence[Array], row: int, column: int) -> Rows:
    """A row of each matrix, from a column on. A matrix that is too small repeats, as tiles do."""
    return [grid[row % grid.shape[0], column % grid.shape[1] :] for grid in grids]


def read(like: Named, rows: Rows, lane: int) -> Named:
    """One lane's numbers, in the shape of the template."""
    return shaped(like, (row[lane] for row in rows))


def write_within(like: object, rows: Rows, lane: int, values: object, bound: float | None) -> None:
    """Store one lane's `values`, within plus and minus any `bound`. Those switched off are skipped."""
    for row, value in zip(rows, _kept(like, values), strict=True):
        row[lane] = value if bound is None else np.clip(value, -bound, bound)


def write(like: object, rows: Rows, lane: int, values: object) -> None:
    write_within(like, rows, lane, values, None)


def _kept(like: object, values: object) -> list[Any]:
    if isinstance(like, tuple) and isinstance(values, tuple):
        return [leaf for pair in zip(like, values, strict=True) for leaf in _kept(*pair)]
    return [] if like is None else [values]


# What follows generates the same functions as machine code.


def _count(like: types.Type) -> int:
    if isinstance(like, types.BaseTuple):
        return sum(_count(field) for field in cast(Sequence[types.Type], like))
    return 0 if like == types.none else 1


class _Entries:
    """Addresses in an array that is in row order."""

    def __init__(self, context: BaseContext, builder: ir.IRBuilder, kind: Any, array: Any) -> None:
        if kind.layout != "C":
            raise TypeError(f"kernels take arrays in row order, not {kind}")
        fields = context.make_array(kind)(context, builder, array)
        self.shape = cgutils.unpack_tuple(builder, fields.shape)
        self._data = fields.data
        self._builder = builder

    def at(self, offset: Any, *indices: Any) -> Any:
        for length, index in zip(self.shape[1:], indices, strict=True):
            offset = self._builder.add(self._builder.mul(offset, length), index)
        return self._builder.gep(self._data, [offset])


def _bounded(builder: ir.IRBuilder, number: Any, limit: Any) -> Any:
    """A NaN stays one, so that it shows."""
    lowest = builder.fneg(limit)
    number = builder.select(builder.fcmp_ordered("<", number, lowest), lowest, number)
    return builder.select(builder.fcmp_ordered(">", number, limit), limit, number)


def _with_item(items: Any, index: Any, value: Any) -> tuple[Any, Generator]:
    def generate(context: BaseContext, builder: ir.IRBuilder, _: Any, arguments: Sequence[Any]) -> Any:
        entries = []
        for k, entry in enumerate(cgutils.unpack_tuple(builder, arguments[0])):
            is_replaced = builder.icmp_signed("==", arguments[1], cgutils.intp_t(k))
            entries.append(builder.select(is_replaced, arguments[2], entry))
        return context.make_tuple(builder, items, entries)

    return items(items, types.intp, items.dtype), generate


def _row_from(array: Any, index: Any) -> tuple[Any, Generator]:
    def generate(context: BaseContext, builder: ir.IRBuilder, _: Any, arguments: Sequence[Any]) -> Any:
        indices = cgutils.unpack_tuple(builder, arguments[1])
        return _Entries(context, builder, array, arguments[0]).at(*indices)

    return types.CPointer(array.dtype)(array, types.UniTuple(types.intp, array.ndim)), generate


def _rows_from(like: Any, matrix: Any, start: Any, lane: Any) -> tuple[Any, Generator]:
    pointers = types.UniTuple(types.CPointer(matrix.dtype), _count(like))

    def generate(context: BaseContext, builder: ir.IRBuilder, _: Any, arguments: Sequence[Any]) -> Any:
        entries = _Entries(context, builder, matrix, arguments[1])
        rows = [builder.add(arguments[2], cgutils.intp_t(k)) for k in range(len(pointers))]
        return context.make_tuple(builder, pointers, [entries.at(row, arguments[3]) for row in rows])

    return pointers(like, matrix, types.intp, types.intp), generate


def _rows_among(tape: Any, t: Any, first: Any, places: Any, constants: Any) -> tuple[Any, Generator]:
    def generate(context: BaseContext, builder: ir.IRBuilder, _: Any, arguments: Sequence[Any]) -> Any:
        on_tape = _Entries(context, builder, tape, arguments[0])
        in_places = _Entries(context, builder, places, arguments[3])
        rows = []
        for k, constant in enumerate(cgutils.unpack_tuple(builder, arguments[4])):
            place = builder.load(in_places.at(cgutils.intp_t(k)))
            is_column = builder.icmp_signed(">=", place, cgutils.intp_t(0))
            rows.append(builder.select(is_column, on_tape.at(arguments[1], place, arguments[2]), constant))
        return context.make_tuple(builder, constants, rows)

    return constants(tape, types.intp, types.intp, places, constants), generate


def _rows_at(grids: Any, row: Any, column: Any) -> tuple[Any, Generator]:
    pointers = types.UniTuple(types.CPointer(grids.dtype.dtype), len(grids))

    def generate(context: BaseContext, builder: ir.IRBuilder, _: Any, arguments: Sequence[Any]) -> Any:
        rows = []
        for grid in cgutils.unpack_tuple(builder, arguments[0]):
            entries = _Entries(context, builder, grids.dtype, grid)
            rows.append(entries.at(*map(builder.urem, arguments[1:], entries.shape)))
        return context.make_tuple(builder, pointers, rows)

    return pointers(grids, types.intp, types.intp), generate


def _read(like: Any, rows: Any, lane: Any) -> tuple[Any, Generator]:
    def generate(context: BaseContext, builder: ir.IRBuilder, _: Any, arguments: Sequence[Any]) -> Any:
        pointers = iter(cgutils.unpack_tuple(builder, arguments[1]))

        def load(kind: Any) -> Any:
            if isinstance(kind, types.BaseTuple):
                fields = [load(field) for field in cast(Any, kind)]
                return context.make_tuple(builder, kind, fields)
            if kind == types.none:
                return context.get_dummy_value()
            return builder.load(builder.gep(next(pointers), [arguments[2]]))

        return load(like)

    return like(like, rows, types.intp), generate


def _write_within(like: Any, rows: Any, lane: Any, values: Any, bound: Any) -> tuple[Any, Generator]:
    def generate(context: BaseContext, builder: ir.IRBuilder, _: Any, arguments: Sequence[Any]) -> Any:
        pointers = iter(cgutils.unpack_tuple(builder, arguments[1]))

        def store(template: Any, kind: Any, value: Any) -> None:
            if isinstance(template, types.BaseTuple):
                fields = cgutils.unpack_tuple(builder, value)
                for field in zip(cast(Any, template), kind, fields, strict=True):
                    store(*field)
            elif template != types.none:
                number = context.cast(builder, value, kind, rows.dtype.dtype)
                if isinstance(bound, types.Float):
                    limit = context.cast(builder, arguments[4], bound, rows.dtype.dtype)
                    number = _bounded(builder, number, limit)
                builder.store(number, builder.gep(next(pointers), [arguments[2]]))

        store(like, values, arguments[3])
        return context.get_dummy_value()

    return types.none(like, rows, types.intp, values, bound), generate


def _write(like: Any, rows: Any, lane: Any, values: Any) -> tuple[Any, Generator]:
    return types.none(like, rows, types.intp, values), _write_within(like, rows, lane, values, None)[1]


in_kernels(with_item, _with_item)
in_kernels(row_from, _row_from)
in_kernels(rows_from, _rows_from)
in_kernels(rows_among, _rows_among)
in_kernels(rows_at, _rows_at)
in_kernels(read, _read)
in_kernels(write_within, _write_within)
in_kernels(write, _write)
