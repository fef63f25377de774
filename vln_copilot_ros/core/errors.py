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


class WorldError(VlnError):
    """The world gave no observation, or did not carry out a move."""


class CancelledError(VlnError):
    """The episode was ended from outside."""
