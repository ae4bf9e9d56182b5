"""Chooses the stream of a call, and orders it against the streams of both arrays."""

from __future__ import annotations

from collections.abc import Callable

from . import _driver
from ._adapters import Adapter
from ._view import View

_LEGACY_STREAM = 0


def _stream_of(adapter: Adapter, view: View) -> tuple[int, int] | None:
    if view.device is None:
        return None
    stream = adapter.current_stream(view.device)
    return None if stream is None else (view.device, stream)


def _enqueue(work: Callable[[int], None], device: int, stream: int) -> None:
    with _driver.PrimaryContext(device):
        work(stream)


def _run_between(work: Callable[[int], None], own: tuple[int, int], other: tuple[int, int]) -> None:
    own_captures, other_captures = _driver.is_capturing(*own), _driver.is_capturing(*other)
    if own_captures != other_captures:
        # A graph cannot wait for a stream outside it, nor the reverse.
        _enqueue(work, *(own if own_captures else other))
        return
    _driver.order(other, own)
    _enqueue(work, *own)
    _driver.order(own, other)


def run(
    work: Callable[[int], None], dst_adapter: Adapter, dst: View, src_adapter: Adapter, src: View
) -> None:
    """Calls `work` with a stream, in that stream's context."""
    dst_stream, src_stream = _stream_of(dst_adapter, dst), _stream_of(src_adapter, src)
    if dst_stream and src_stream:
        if dst_stream == src_stream:
            _enqueue(work, *dst_stream)
        else:
            _run_between(work, dst_stream, src_stream)
        return

    # The owner of an array without a stream may read or free it as soon as we return.
    device = src.device if dst.device is None else dst.device
    if device is None:
        device = _driver.current_device()
    stream = dst_stream or src_stream or (device, _LEGACY_STREAM)
    _enqueue(work, *stream)
    if not _driver.is_capturing(*stream):
        _driver.synchronize(*stream)
