"""Every error that the package raises on purpose."""


class VlnError(Exception):
    """The base of every error that the package raises on purpose.

    Its message names the cause, so a program can print it with no traceback. Catch a subclass to
    handle one cause, such as `NotFoundError`, `BlockedError` or `CancelledError`.
    """


class InputError(VlnError):
    """A file, setting, argument or message is invalid."""


class InstructionError(InputError):
    """An instruction is empty or too long."""


class MissingDependencyError(VlnError):
    """An optional library or a pretrained model is absent."""


class MapError(VlnError):
    """The map cannot be opened, read or written."""


class PolicyError(VlnError):
    """A policy cannot be loaded, or cannot use what it is given."""


class CopilotError(VlnError):
    """The language model gave no usable reply in time."""


class WorldError(VlnError):
    """The world gave no observation, or did not carry out a move."""


class TransformError(WorldError):
    """No transform joins two coordinate frames, or none does at the time asked for."""


class BlockedError(WorldError):
    """An obstacle bars the way.

    Attributes:
        edge: The ids of the two places that it separates, or None if they are not known.
    """

    def __init__(self, message: str, edge: tuple[str, str] | None = None) -> None:
        super().__init__(message)
        self.edge = edge


class HaltedError(WorldError):
    """The robot made a safety stop, because of a hazard, a silent sensor or a call to stop."""


class StoppedError(HaltedError):
    """Someone called the robot's `stop` service, or gave Nav2 a goal. Nothing is at fault."""


class FrameMovedError(HaltedError):
    """The localiser's frame has jumped, as at a loop closure. The agent looks again and goes on."""

    def __init__(self, message: str = "halted: the localiser's frame jumped") -> None:
        super().__init__(message)


class NotFoundError(VlnError):
    """No place that was reached fits the instruction."""


class DeclinedError(VlnError):
    """The robot will not do what was asked, such as enter a room that it must keep out of."""


class CancelledError(VlnError):
    """The episode was cancelled, was replaced by a later instruction, or met a shutdown."""
