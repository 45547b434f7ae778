"""Teams, and the C objects that belong to them."""

from __future__ import annotations

import os
import sys
import threading
import weakref
from collections import deque
from ctypes import byref, c_void_p
from dataclasses import dataclass
from typing import Any, Callable, NoReturn, Sequence, Union

from . import _capi as capi
from ._capi import library
from ._errors import ArgumentError, DeviceError, text, warn, whole
from ._listener import Listener, Progress

DeviceList = Union[str, int, Sequence[Union[str, int]], None]
Devices = Union[DeviceList, "Team"]

_Target = c_void_p * 1
_KEPT_SHARE = 16  # one part in this many of a device's memory


@dataclass(frozen=True)
class Device:
    """A GPU, or the CPU."""

    device: str
    """As a device list names it: "0" or "cpu"."""
    name: str
    memory: int
    """In bytes."""
    architecture: int
    """90 for sm_90, and 0 for the CPU."""
    uuid: str


def _spell(wanted: DeviceList) -> str:
    if wanted is None:
        return os.environ.get("YOKE_DEVICES") or "all"
    return ",".join(map(str, wanted)) if isinstance(wanted, (list, tuple, range)) else str(wanted)


def _describe(wanted: DeviceList) -> tuple[list[Device], str]:
    names = capi.DeviceNames()
    capi.call(library.yoke_devices_list, text("devices", _spell(wanted)), names)
    found = []
    for name in names.names[: names.count]:
        info = capi.DeviceInfo()
        capi.call(library.yoke_device_describe, name.value, info)
        found.append(
            Device(
                name.value.decode(), info.name.decode(), info.memory, info.architecture, info.uuid.decode()
            )
        )
    return found, names.why_no_gpu.decode()


def devices(wanted: DeviceList = "all") -> list[Device]:
    """Describes each entry of a device list, without opening it."""
    found, why_no_gpu = _describe(wanted)
    if why_no_gpu:
        warn(f"no usable GPU: {why_no_gpu}")
    return found


class Gate:
    """Lets one call at a time into a C team.

    The garbage collector may drop an object on any thread, in the middle of a call too. Its destruction then
    waits in a queue until that call has returned.
    """

    def __init__(self) -> None:
        self.listener = Listener()
        self._lock = threading.Lock()
        self._user: int | None = None
        self._failure = capi.Failure()
        self._failure_pointer = byref(self._failure)
        self._doomed: deque[tuple[Callable[[int], object], int]] = deque()
        self.is_broken = False
        _gates.add(self)

    def call(self, function: Any, subject: Any, *arguments: Any, progress: Progress = None) -> None:
        """`subject` is the first argument, and a Handle there stands for its C object."""
        if self.is_broken:
            raise DeviceError("the team was in use when this process was forked")
        if self._user == threading.get_ident():
            raise ArgumentError("a callback cannot use its own team")
        listener = self.listener
        try:
            with self._lock:
                try:
                    self._user = threading.get_ident()
                    listener.begin(progress)
                    first = subject.pointer if type(subject) is Handle else subject
                    status = function(first, *arguments, self._failure_pointer)
                finally:
                    self._user = None
                    failure, listener.failure = listener.failure, None
                    listener.end()
                if failure is not None:
                    raise failure
                if status:
                    raise capi.error_of(status, self._failure)
        finally:
            failure = None  # its traceback leads back to this frame
            if self._doomed:
                self._destroy_doomed()

    def destroy(self, destroy: Callable[[int], object], pointer: int) -> None:
        self._doomed.append((destroy, pointer))
        self._destroy_doomed()

    def _destroy_doomed(self) -> None:
        while self._doomed and self._lock.acquire(blocking=False):
            try:
                if self._doomed:
                    destroy, pointer = self._doomed.popleft()
                    destroy(pointer)
            finally:
                self._lock.release()

    def note_fork(self) -> None:
        self.is_broken = self._lock.locked()


class Handle:
    """Owns a C object until it is closed or collected."""

    def __init__(self, gate: Gate, kind: str, destroy: Callable[[int], object]) -> None:
        self._gate = gate
        self._kind = kind
        self._destroy = destroy
        self.owner: object = None  # of memory that the object uses
        self.target = _Target()  # for the function that makes the object

    @property
    def pointer(self) -> int:
        pointer: int | None = self.target[0]
        if not pointer:
            raise ArgumentError(f"the {self._kind} has been closed")
        return pointer

    def close(self) -> None:
        pointer, self.target[0] = self.target[0], None
        if pointer:
            self._gate.destroy(self._destroy, pointer)

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if not is_finalizing():
            self.close()


class Unpicklable:
    def __reduce__(self) -> NoReturn:
        raise TypeError(
            f"a yoke.{type(self).__name__} belongs to this process's devices, so it cannot be pickled; "
            "send its data instead"
        )


class Team(Unpicklable):
    """Open devices, with a partition for each entry of a list such as "all", "0-3", [0, 2] or "cpu".

    Give it as `devices` to any function. A function that gets a list instead opens a team for it once, and
    uses that again until `yoke.release()`. Calls from several threads take turns.

    Args:
        devices: By default, `YOKE_DEVICES` or "all".
        keep: Bytes of freed memory that each device keeps for later calls. By default, a sixteenth of it.
        force_staging: Sends all traffic between partitions through host memory.
        force_host_route: Has the host end every pass and level.
    """

    def __init__(
        self,
        devices: DeviceList = None,
        *,
        keep: int | None = None,
        force_staging: bool = False,
        force_host_route: bool = False,
    ) -> None:
        if keep is None:
            keep = min(each.memory for each in _describe(devices)[0]) // _KEPT_SHARE
        options = capi.TeamOptions(
            text("devices", _spell(devices)),
            force_staging=bool(force_staging),
            force_host_route=bool(force_host_route),
            most_kept_bytes=whole("keep", keep),
        )
        self._gate = Gate()
        self._handle = Handle(self._gate, "team", lambda team: library.yoke_team_close(team, None))
        self._gate.call(library.yoke_python_open_team, options, self._gate.listener, self._handle.target)
        infos = [capi.PartitionInfo() for _ in range(library.yoke_team_size(self._handle.pointer))]
        for index, info in enumerate(infos):
            self._gate.call(library.yoke_team_partition, self._handle, index, info)
        self.devices: tuple[str, ...] = tuple(info.device.decode() for info in infos)
        """Each partition's device: "0" or "cpu"."""

    def close(self) -> None:
        """Its arrays and graphs cannot be used afterwards. Results and views stay valid."""
        self._handle.close()

    def __enter__(self) -> Team:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __len__(self) -> int:
        return len(self.devices)

    def __repr__(self) -> str:
        return f"yoke.Team({','.join(self.devices)!r})"


_gates: weakref.WeakSet[Gate] = weakref.WeakSet()
_shared: dict[str, Team] = {}


def team_for(wanted: Devices, gpu: int | None = None) -> Team:
    """`gpu` is where the input lies, which is the default then."""
    if isinstance(wanted, Team):
        return wanted
    name = _spell(gpu if wanted is None else wanted)
    team = _shared.get(name)
    if team is None or team._gate.is_broken and set(team.devices) == {"cpu"} or not team._handle.target[0]:
        team = _shared[name] = Team(name)
    return team


def release() -> None:
    """Lets go of the teams that calls have opened. Each closes, and frees its memory, with its last array."""
    _shared.clear()


def _note_fork() -> None:
    for gate in _gates:
        gate.note_fork()


os.register_at_fork(after_in_child=_note_fork)
