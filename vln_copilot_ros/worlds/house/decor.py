"""The furniture and the floor of each kind of room, and the colours and things of a house."""

from dataclasses import dataclass

_LIBRARIES = {"S": "Scopia", "0": "Blend Swap CC-0", "B": "Blend Swap CC-BY", "K": "Kator Legaz"}


@dataclass(frozen=True)
class Piece:
    """A piece of furniture to be placed, with those that go with it.

    Attributes:
        choices: The models to draw one from, such as "S:bed1 0:bed2": a library's letter and an id.
        name: The word by which an instruction may ask for it, if any.
        on_top: What stands on it.
        above: What hangs on the wall above it.
        facing: What stands in front of it, such as a chair.
        elevation: The height of its underside, in metres.
    """

    choices: str
    name: str = ""
    on_top: "Piece | None" = None
    above: "Piece | None" = None
    facing: "Piece | None" = None
    elevation: float = 0.0

    @property
    def models(self) -> list[str]:
        """The `choices`, as ids in `Furniture`."""
        pairs = (choice.split(":") for choice in self.choices.split())
        return [f"{_LIBRARIES[library]}#{model}" for library, model in pairs]


@dataclass(frozen=True)
class Decor:
    """How one kind of room is furnished.

    Attributes:
        floor: "wood", "tiles" or "carpet".
        width_m: The range from which the room's width is drawn.
        rows: Groups of pieces. Each group stands side by side against a wall.
        table: A piece that stands in the middle, among its chairs.
    """

    floor: str
    width_m: tuple[float, float]
    rows: tuple[tuple[Piece, ...], ...]
    table: Piece | None = None

    @property
    def names(self) -> set[str]:
        """Those of its main pieces, and not of what goes with them."""
        pieces = [self.table, *(piece for row in self.rows for piece in row)]
        return {piece.name for piece in pieces if piece and piece.name}


_CUPBOARD = Piece("0:upperCabinet 0:glassDoorCabinet", elevation=1.45)
_NIGHTSTAND = Piece("0:bedsideTable2 B:bedsideTable", on_top=Piece("S:little_lamp2 B:lamp"))
_BOOKCASE = Piece("K:full-bookcase", "bookcase")
_PLANT = Piece("0:plant B:yuccaPlant", "plant")
_FRUIT = Piece("S:bowlWithFruits", "fruit bowl")
_ARMCHAIR = Piece("0:armchair2 B:armchair1 S:armchair K:mid-century-chair", "armchair")
_CHAIR = Piece("S:chair S:chair4 0:chair2 K:dining-chair B:chair3", "chair")
_COFFEE_TABLE = Piece("S:coffee_table S:coffee-table2")

DECORS = {
    "hallway": Decor("wood", (1.6, 1.9), ()),
    "kitchen": Decor(
        "tiles",
        (3.6, 4.2),
        (
            (
                Piece(
                    "0:lowerCabinet",
                    on_top=Piece("K:coffee-maker", "coffee maker"),
                    above=_CUPBOARD,
                ),
                Piece("B:largeStove", "stove", above=Piece("B:hood", elevation=1.55)),
                Piece("0:drawersCabinet", on_top=Piece("S:toaster", "toaster"), above=_CUPBOARD),
            ),
            (
                Piece("0:lowerCabinet", on_top=Piece("B:microwave", "microwave"), above=_CUPBOARD),
                Piece("0:sinkCabinet"),
                Piece("0:drawersCabinet", on_top=_FRUIT, above=_CUPBOARD),
            ),
            (Piece("0:refrigerator 0:largeFridge", "refrigerator"),),
        ),
    ),
    "living room": Decor(
        "wood",
        (4.2, 5.0),
        (
            (
                Piece(
                    "S:clear_sofa 0:sofa2 B:sofa2 K:mid-century-sofa B:couch3 S:simple_sofa",
                    "sofa",
                    facing=_COFFEE_TABLE,
                ),
                Piece("S:living_lamp"),
            ),
            (Piece("B:tvStand", "television", on_top=Piece("S:wall-flat-tv 0:led_tv")),),
            (Piece("S:fireplace1 S:fireplace2", "fireplace"),),
            (_ARMCHAIR,),
        ),
    ),
    "bedroom": Decor(
        "carpet",
        (3.8, 4.6),
        (
            (_NIGHTSTAND, Piece("S:bed1 0:bed2 0:bed3", "bed"), _NIGHTSTAND),
            (Piece("B:wardrobe2 S:wardrobe1 B:wardrobe", "wardrobe"),),
            (Piece("B:dresserWithDrawers S:dressing-table"),),
        ),
    ),
    "bathroom": Decor(
        "tiles",
        (2.8, 3.2),
        (
            (Piece("S:islandBath B:bath_jay_hardy", "bathtub"),),
            (Piece("0:toiletsUnit B:modernToilet B:toilets_unit_jay_hardy", "toilet"),),
            (Piece("0:modernVanity B:washbasin_jay_hardy"),),
            (Piece("0:towel3", "towel", elevation=0.6),),
        ),
    ),
    "office": Decor(
        "carpet",
        (3.2, 3.8),
        (
            (
                Piece(
                    "S:desk_table 0:lbDesk S:wooden_office_pear_table_rect",
                    "desk",
                    on_top=Piece("S:apple_pc B:laptop", "computer"),
                    facing=Piece("S:office_chair 0:armchair", "chair"),
                ),
                Piece("K:filing-cabinet", on_top=Piece("S:inkjet_and_scanner_printer", "printer")),
            ),
            (_BOOKCASE, _BOOKCASE),
            (Piece("0:whiteBoard"),),
        ),
    ),
    "dining room": Decor(
        "wood",
        (4.4, 5.0),
        ((Piece("S:box_room", on_top=Piece("S:vase1 S:jar", "vase")),), (_PLANT,)),
        table=Piece(
            "S:table4 B:table S:black_table",
            "dining table",
            on_top=_FRUIT,
            facing=_CHAIR,
        ),
    ),
    "laundry room": Decor(
        "tiles",
        (2.8, 3.2),
        (
            (Piece("S:clothes_washing_machine", "washing machine"), Piece("S:dryer_machine")),
            (Piece("S:clothes-basket"), Piece("S:broom")),
            (Piece("S:clothes-horse S:clothes-rack"),),
        ),
    ),
    "gym": Decor(
        "carpet",
        (3.4, 4.0),
        (
            (Piece("B:treadmill", "treadmill"),),
            (Piece("S:indoor-bike"),),
            (Piece("S:punching-ball"),),
        ),
    ),
}
USUAL_ROOMS = ("kitchen", "living room", "bedroom", "bathroom", "office")
OTHER_ROOMS = ("dining room", "laundry room", "gym")

# Red, green and blue, from 0 to 1.
COLOURS = {
    "red": (0.75, 0.06, 0.06),
    "yellow": (1.0, 0.88, 0.08),
    "green": (0.1, 0.55, 0.15),
    "blue": (0.08, 0.25, 0.8),
    "white": (1.0, 1.0, 1.0),
    "black": (0.08, 0.08, 0.08),
    "orange": (1.0, 0.45, 0.03),
    "purple": (0.48, 0.14, 0.68),
    "pink": (1.0, 0.52, 0.72),
    "turquoise": (0.1, 0.8, 0.78),
    "brown": (0.4, 0.22, 0.1),
    "grey": (0.5, 0.5, 0.5),
}
# A house has each of these in two rooms, if there is space. One is added to the first listed
# that has space. With a sofa, an office would look like a living room.
PAIRED = {
    Piece("0:sofa2 B:sofa2 S:simple_sofa", "sofa"): ("bedroom", "gym", "dining room"),
    _ARMCHAIR: ("bedroom", "dining room", "gym", "office", "laundry room"),
    _CHAIR: ("kitchen", "bedroom", "laundry room", "gym"),
}

# The models with a flat top, each of which is given a small thing.
TABLETOPS = (
    *_COFFEE_TABLE.models,
    *Piece("S:table4 B:table S:black_table B:dresserWithDrawers S:dryer_machine").models,
    *Piece("S:desk_table 0:lbDesk S:wooden_office_pear_table_rect").models,
)


@dataclass(frozen=True)
class Dressing:
    """What makes a house's things differ from one another.

    Attributes:
        colours: Six keys of `COLOURS`, for its seats.
        small_things: What may stand on its tables.
        absent: The names of things that no house has.
    """

    colours: tuple[str, ...]
    small_things: tuple[Piece, ...]
    absent: tuple[str, ...]


DEVELOPMENT_HOUSES = (1, 2, 3)
_DEVELOPMENT = Dressing(
    ("orange", "purple", "pink", "turquoise", "brown", "grey"),
    (
        Piece("0:basketball", "basketball"),
        Piece("0:tableFan", "fan"),
        Piece("B:gift", "gift box"),
        Piece("0:briefcase", "briefcase"),
    ),
    ("violin", "aquarium", "skateboard", "sewing machine", "ladder", "drum"),
)
_REPORTED = Dressing(
    ("red", "yellow", "green", "blue", "white", "black"),
    (
        Piece("0:teddyBear", "teddy bear"),
        Piece("B:backpack", "backpack"),
        Piece("S:teapot", "teapot"),
        Piece("B:radio", "radio"),
    ),
    ("guitar", "piano", "umbrella", "christmas tree", "wheelchair", "birdcage"),
)


def dressing_of(seed: int) -> Dressing:
    """The development houses share no colour, small thing or absent thing with the others."""
    return _DEVELOPMENT if seed in DEVELOPMENT_HOUSES else _REPORTED
