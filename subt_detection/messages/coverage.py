"""This module turns the coverage into an OccupancyGrid, seldom enough for a thin radio link."""

import math
from array import array

import numpy as np

from subt_detection.messages.builder import Message, MessageBuilder
from subt_detection.tracking.coverage import Coverage
from subt_detection.tracking.mission import Mission
from subt_detection.tracking.mosaic import CoverageGrid

_MOST_CELLS = 120_000  # of one byte each
_BYTES_PER_S = 1500
_OVERHEAD_BYTES = 200  # of the header, and of the transport
_LEAST_PERIOD_S = 2.0


class CoverageFeed:
    """A CoverageFeed gives the whole grid when it has changed, and waits the longer the larger the last one was."""

    def __init__(self, builder: MessageBuilder) -> None:
        self._builder = builder
        self._source: tuple[Coverage, str] | None = None  # with its frame
        self._revision = 0
        self._sent: CoverageGrid | None = None
        self._due_s = -math.inf

    def due(self, mission: Mission, now_s: float, stamp_ns: int = 0) -> Message | None:
        """Returns the message to publish now, if any. One of a new mission, or in a new frame, never waits."""
        coverage = mission.coverage
        if (source := (coverage, mission.frame_id)) != self._source:
            self._source, self._sent = source, None
        elif coverage.revision == self._revision or now_s < self._due_s:
            return None
        grid = coverage.grid(_MOST_CELLS)
        self._revision, self._due_s = coverage.revision, now_s + _LEAST_PERIOD_S
        if self._sent and _is_same(grid, self._sent):
            return None
        self._sent = grid
        self._due_s = max(self._due_s, now_s + (grid.values.size + _OVERHEAD_BYTES) / _BYTES_PER_S)
        return occupancy_grid(self._builder, mission, stamp_ns)


def occupancy_grid(builder: MessageBuilder, mission: Mission, stamp_ns: int = 0) -> Message:
    """Returns the mission's coverage, at the height of the floor where the robot last was."""
    grid = mission.coverage.grid(_MOST_CELLS)
    header = builder.header(mission.frame_id, stamp_ns)
    info = builder.new(
        "nav_msgs/msg/MapMetaData",
        map_load_time=header.stamp,
        resolution=float(grid.cell_m),
        width=grid.values.shape[0],
        height=grid.values.shape[1],
        origin=builder.pose(np.append(grid.corner_m, mission.coverage.floor_z_m), [0.0, 0.0, 0.0, 1.0]),
    )
    return builder.new("nav_msgs/msg/OccupancyGrid", header=header, info=info, data=array("b", grid.values.T.tobytes()))


def _is_same(first: CoverageGrid, second: CoverageGrid) -> bool:
    is_in_place = first.cell_m == second.cell_m and np.array_equal(first.corner_m, second.corner_m)
    return is_in_place and np.array_equal(first.values, second.values)
