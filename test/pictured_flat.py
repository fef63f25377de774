"""The made flat, with image embeddings and depths.

A region's embedding is the text embedding of what it shows, so no image model runs.
"""

import math
from dataclasses import replace
from itertools import count

import numpy as np

from flat import PLACES, Flat, position
from vln_copilot_ros import View
from vln_copilot_ros.core.geometry import wrap
from vln_copilot_ros.core.records import ViewEmbeddings, ViewGeometry
from vln_copilot_ros.perception._close_views import add_close_view
from vln_copilot_ros.perception._image_text import regions
from vln_copilot_ros.perception._image_text.phrases import phrases_of

WIDTH_RAD, HEIGHT_M, WALL_M = 1.1, 0.4, 2.4
ROOMS = {place: caption[2:].partition(" with")[0] for place, (*_, caption) in PLACES.items()}
ROOMS["nursery"] = "nursery"
CLOCK = count(10**9)


def embed(phrase):
    return phrases_of(regions.MODEL).embed([phrase])[0]


class PicturedFlat(Flat):
    """`things` are each its words, the places that see it, and its x and y."""

    def __init__(self, things, start="hall0", sensor="depth"):
        super().__init__(start)
        self.things, self.sensor, self.decisions, self.stored = list(things), sensor, [], {}

    def look(self, step):
        if self.place not in self.stored:  # A robot does not turn again at a known place.
            seen = super().look(step)
            views, vectors = zip(*(self._view(v.yaw, (0, 0)) for v in seen.views), strict=True)
            self.stored[self.place] = replace(
                self._with(seen, views, vectors), ranges=self._ranges()
            )
        return self.stored[self.place]

    def follow(self, decision):
        super().follow(decision)
        self.decisions.append(decision)

    def look_again(self, step, place):
        """From a metre before the object."""
        way = np.subtract(self.decisions[-1].object_position, position(place))[:2]
        view, vectors = self._view(math.atan2(way[1], way[0]), way - way / np.hypot(*way))
        close = self._with(self.stored[place], [view], [vectors])
        self.stored[place] = add_close_view(self.stored[place], close)
        return self.stored[place]

    def _with(self, seen, views, vectors):
        vectors = regions.to_int8(np.array(vectors))
        embeddings = ViewEmbeddings(regions.encoder_name(regions.MODEL), vectors)
        return replace(seen, views=tuple(views), embeddings=embeddings, taken_at=next(CLOCK))

    def _seen_from(self, offset):
        x, y = np.add(position(self.place)[:2], offset)
        for words, places, (to_x, to_y) in self.things:
            if self.place in places.split():
                yield words, math.atan2(to_y - y, to_x - x), math.hypot(to_x - x, to_y - y)

    def _view(self, yaw, offset):
        vectors = np.array([embed(ROOMS[self.place])] + [embed("a white wall")] * 12)
        depths = np.full((12, 16), 9.0)
        for words, bearing, metres in self._seen_from(offset):
            if abs(turn := wrap(bearing - yaw)) < WIDTH_RAD / 2:
                column = int(2 - 2 * math.tan(turn) / math.tan(WIDTH_RAD / 2))
                vectors[5 + column] = embed(words)
                depths[4:8, 4 * column : 4 * column + 4] = metres * math.cos(turn)
        depths = tuple(depths.ravel()) if self.sensor == "depth" else ()
        geometry = ViewGeometry((*offset, HEIGHT_M), WIDTH_RAD, 0.8, depths)
        return View(yaw, 0, "a room", b"jpeg", geometry if self.sensor else None), vectors

    def _ranges(self):
        ranges = np.full(360, WALL_M)
        for _, bearing, metres in self._seen_from((0, 0)):
            ranges[np.arange(-8, 9) + round(math.degrees(bearing))] = metres
        return tuple(ranges) if self.sensor == "laser" else ()
