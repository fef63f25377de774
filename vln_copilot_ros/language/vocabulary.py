"""The rooms and objects that captions are searched for, and that the parser knows by name."""

from collections.abc import Sequence

# SigLIP names these too readily, so it needs more evidence for them.
RARER_ROOMS = ("staircase", "garage", "closet", "balcony", "conference room")
ROOMS = (
    "kitchen",
    "living room",
    "dining room",
    "bedroom",
    "bathroom",
    "home office",
    "laundry room",
    "gym",
    "hallway",
    *RARER_ROOMS,
)

_OBJECTS = """
sofa/couch, armchair, chair, office chair, coffee table, dining table, desk, bed, nightstand,
wardrobe, dresser, cabinet, bookcase/bookshelf/book shelf, shelf/shelves, television/tv, fireplace,
piano, lamp, plant, painting/picture, mirror, window, curtain, rug, clock, vase,
refrigerator/fridge, stove/oven/cooker, microwave, dishwasher, sink, coffee maker, toilet,
bathtub/bath/tub, shower, towel, washing machine/washer, laundry basket, clothes rack,
computer/monitor/laptop, printer, whiteboard, filing cabinet, treadmill, exercise bike,
punching bag, pool table, stairs, trash can/bin, pillow, car, bicycle
"""

# Maps each object's name to that name and its synonyms.
OBJECTS = {
    name: (name, *others) for name, *others in (e.strip().split("/") for e in _OBJECTS.split(","))
}


def format_caption(room: str | None, things: Sequence[str]) -> str:
    """Writes a caption in BLIP's style, such as "a kitchen with a sink and an oven"."""
    if not things:
        return with_article(room) if room else "a room with a white wall"
    return f"{with_article(room or 'room')} with {' and '.join(map(with_article, things))}"


def with_article(noun: str) -> str:
    """Puts "a" or "an" before a noun, unless it ends in "s" and so is taken as plural."""
    return noun if noun.endswith("s") else f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"
