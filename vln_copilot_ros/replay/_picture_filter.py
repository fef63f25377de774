"""Finds the pictures of a drive that are dark, washed out, covered or frozen."""

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.perception._picture_faults import (
    PictureFault,
    Sketch,
    has_moved,
    must_show_edges,
)
from vln_copilot_ros.perception.images import CameraImage


class PictureFilter:
    """Judges one camera's pictures in order. A fault lasts until the picture changes.

    Attributes:
        saw_edges: Whether any picture so far has shown something.
    """

    def __init__(self) -> None:
        self.saw_edges = False
        self._first_alike: tuple[Sketch, Array] | None = None
        self._fault: PictureFault = ""

    def find_fault(self, image: CameraImage, pose: Array, hits: Array) -> PictureFault:
        """Judge an upright image, given its camera's pose and the latest obstacle points."""
        sketch = Sketch(image.pixels())
        if fault := sketch.exposure_fault:
            return fault
        if sketch.is_blank:
            is_covered = image.lens and must_show_edges(image.lens, pose, hits)
            self._fault = "covered" if is_covered or self._fault == "covered" else ""
            return self._fault
        self.saw_edges = True
        if not (self._first_alike and sketch.repeats(self._first_alike[0])):
            self._first_alike = sketch, pose
            self._fault = ""
        elif self._fault != "frozen":
            self._fault = "frozen" if has_moved(self._first_alike[1], pose) else ""
        return self._fault
