"""Every error that the package raises on purpose."""


class VlnError(Exception):
    """The root exception. Its message names the cause and needs no traceback."""


class InputError(VlnError):
    """A file, setting or message is not what it must be."""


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
    """Two frames are not joined, or not at the time asked for."""


class BlockedError(WorldError):
    """An obstacle bars the way. `edge` names the two places that it parts, where that is known."""

    def __init__(self, message: str, edge: tuple[str, str] | None = None) -> None:
        super().__init__(message)
        self.edge = edge


class HaltedError(WorldError):
    """The robot stopped for safety's sake: a hazard, a silent sensor or a call to stop."""


class NotFoundError(VlnError):
    """No place that was reached fits the instruction."""


class CancelledError(VlnError):
    """The episode was ended from outside."""
