"""Gives the simulated robot a captioner of your own: here, one that only names colours.

The default policy knows the world only by its captions, so this is where another vision model goes.
It needs the `demo` extra.

    python examples/write_a_captioner.py
"""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from vln_copilot_ros import Agent, Captions, Observed, SimulatedHouse

COLOURS = {
    "black": (20, 20, 20),
    "grey": (120, 120, 120),
    "white": (220, 220, 220),
    "beige": (190, 170, 140),
    "brown": (110, 75, 45),
    "red": (170, 50, 50),
    "green": (70, 130, 70),
    "blue": (70, 90, 160),
}


def main_colour(image: np.ndarray) -> str:
    """The colour that most pixels are nearest to. An image is (height, width, 3), RGB, uint8."""
    pixels = image[::8, ::8].reshape(-1, 1, 3)
    nearest = np.linalg.norm(pixels - np.array(list(COLOURS.values())), axis=2).argmin(axis=1)
    return list(COLOURS)[np.bincount(nearest).argmax()]


class ColourCaptioner:
    name = "colours"
    device = "cpu"

    def caption(self, pictures: Sequence[np.ndarray]) -> Captions:
        colours = [main_colour(image) for image in pictures]
        commonest, _ = Counter(colours).most_common(1)[0]
        views = [f"something {colour}" for colour in colours]
        return Captions(views, place=f"a mostly {commonest} room")


def show_captions(event: object) -> None:
    if isinstance(event, Observed):
        print(f"{event.observation.place} is {event.observation.caption}")
        for view in event.observation.views:
            print(f"  at {math.degrees(view.yaw):4.0f} degrees: {view.caption}")


with (
    Agent.load(max_steps=1) as agent,  # One look is enough to see the captions.
    SimulatedHouse(agent.map, captioner=ColourCaptioner()) as house,
):
    agent.navigate("find the brown wall", house, on_event=show_captions)
