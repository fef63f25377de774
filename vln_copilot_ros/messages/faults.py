"""Errors as Fault messages, and back."""

from typing import Any

from vln_copilot_ros.core import errors
from vln_copilot_ros.messages.encode import Fields

WORLD_FAILED = 5
# These stops share their code with the hazards, so their messages are what tells them apart.
STOPPED_BY_SERVICE = "halted by the stop service"
_GIVING_WAY = "halted: somebody else has given Nav2 a goal"

# The error codes of Navigate.action. A subclass comes before its base.
FAULT_CODES: dict[type[errors.VlnError], int] = {
    errors.InstructionError: 1,
    errors.CancelledError: 2,
    errors.BlockedError: 9,
    errors.HaltedError: 10,
    errors.WorldError: WORLD_FAILED,
    errors.MapError: 6,
    errors.PolicyError: 7,
    errors.NotFoundError: 8,
    errors.DeclinedError: 11,
}


def fault_fields(error: errors.VlnError | None, default: int = WORLD_FAILED) -> Fields:
    """`default` is the code of an error that has none of its own. No error gives an empty fault."""
    if error is None:
        return {}
    code = next((code for kind, code in FAULT_CODES.items() if isinstance(error, kind)), default)
    edge = error.edge if isinstance(error, errors.BlockedError) else None
    return {"code": code, "message": str(error), "blocked_edge": edge or ()}


def read_fault(fault: Any) -> errors.VlnError | None:
    """The error that was sent, if one was. An unknown code gives a WorldError."""
    if len(fault.blocked_edge) == 2:
        return errors.BlockedError(fault.message, (fault.blocked_edge[0], fault.blocked_edge[1]))
    if fault.message in (STOPPED_BY_SERVICE, _GIVING_WAY):
        return errors.StoppedError(fault.message)
    if fault.message == str(errors.FrameMovedError()):
        return errors.FrameMovedError()
    kinds = (kind for kind, code in FAULT_CODES.items() if code == fault.code)
    return next(kinds, errors.WorldError)(fault.message) if fault.message else None
