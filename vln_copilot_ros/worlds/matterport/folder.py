"""Reads the Matterport3D data folder, which `vln-copilot data fetch` fills."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field, FiniteFloat, model_validator

from vln_copilot_ros.core.errors import InputError
from vln_copilot_ros.core.files import read_json
from vln_copilot_ros.worlds.matterport.building import Building

Rectangle = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


class Detection(BaseModel):
    """A DETR box, as x1 y1 x2 y2, with BLIP's caption of it."""

    coordinates: Annotated[
        Rectangle, BeforeValidator(lambda text: text.split() if isinstance(text, str) else text)
    ]
    caption: str


class CaptionedView(BaseModel):
    """One view in LangNav's caption files: its caption, and the objects detected in it."""

    caption: str = Field(alias="global_cap")
    detections: list[Detection] = Field(default=[], alias="dense_cap")


class AnnotatedObject(BaseModel):
    """One of REVERIE's objects: the views that show it, and its x y width height in each."""

    name: str
    views: list[Annotated[int, Field(ge=0, lt=36)]] = Field(alias="visible_pos")
    rectangles: list[Rectangle] = Field(alias="bbox2d")

    @model_validator(mode="after")
    def _check_lengths(self) -> "AnnotatedObject":
        if len(self.views) != len(self.rectangles):
            raise ValueError("visible_pos and bbox2d differ in length")
        return self


Objects = dict[str, AnnotatedObject]


def check_scan(scan: str) -> None:
    """Raise InputError unless `scan` is safe to use in a file's name."""
    if not re.fullmatch(r"\w[\w.-]*", scan):
        raise InputError(f"{scan!r} is not the name of a scan")


class DataFolder:
    """Reads graphs, captions and boxes scan by scan, as they are needed."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._buildings: dict[str, Building] = {}
        self._objects: dict[str, dict[str, Objects]] = {}

    def file(self, *names: str) -> Path:
        """The path of the first of these files that exists. Raises InputError if none does."""
        for name in names:
            if (self.root / name).is_file():
                return self.root / name
        raise InputError(
            f"{self.root / names[0]} does not exist. `vln-copilot data fetch` downloads "
            "Matterport3D's files, and --data names another folder"
        )

    def building(self, scan: str) -> Building:
        """A scan's navigation graph, which is read only once."""
        if scan not in self._buildings:
            check_scan(scan)
            path = self.file(f"connectivity/{scan}_connectivity.json")
            self._buildings[scan] = Building(scan, path)
        return self._buildings[scan]

    def scans(self) -> list[str]:
        """The ids of the scans that have a connectivity file, sorted."""
        files = sorted(self.root.glob("connectivity/*_connectivity.json"))
        return [file.name.removesuffix("_connectivity.json") for file in files]

    def has_objects(self) -> bool:
        """Whether REVERIE's object annotations are there. A world of one's own photos has none."""
        return (self.root / "reverie").is_dir()

    def has_captions(self, scan: str) -> bool:
        return (self.root / f"captions/{scan}.json").is_file()

    def captions(self, scan: str) -> dict[str, list[CaptionedView]]:
        """The 36 captioned views of each place."""
        path = self.file(f"captions/{scan}.json")
        views = read_json(path, dict[str, dict[int, CaptionedView]])
        places = self.building(scan).positions
        for place in places:
            if set(views.get(place, ())) != set(range(36)):
                raise InputError(f"{path} lacks captions for views 0 to 35 of {place}")
        return {place: [views[place][view] for view in range(36)] for place in places}

    def objects(self, scan: str) -> dict[str, Objects]:
        """The objects that are visible from each place, by id."""
        if scan not in self._objects:
            places = self.building(scan).positions
            self._objects[scan] = {place: self._read_visible(scan, place) for place in places}
        return self._objects[scan]

    def _read_visible(self, scan: str, place: str) -> Objects:
        path = self.file(f"reverie/BBox/{scan}_{place}.json")
        objects = read_json(path, dict[str, Objects]).get(place, {})
        return {key: seen for key, seen in objects.items() if seen.views}
