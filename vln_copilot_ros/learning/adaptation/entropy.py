"""TENT (Wang et al., 2021) and SAR (Niu et al., 2023): be surer of the last trip's decisions."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector

from vln_copilot_ros.learning.adaptation.memory_bank import MemoryBank
from vln_copilot_ros.learning.adaptation.online_learner import OnlineLearner, StepInputs, descend

_RATE, _MOMENTUM = 1e-3, 0.9
_RELIABLE_SHARE, _RADIUS, _COLLAPSED_NATS = 0.4, 0.05, 0.2


class Tent:
    """Lowers the entropy, and touches only the norm layers."""

    def __init__(self, student: OnlineLearner) -> None:
        self.policy, self._student = student.policy(), student
        modules = (module for part in student.learners() for module in part.modules())
        self._norms = [p for m in modules if isinstance(m, nn.LayerNorm) for p in m.parameters()]
        self._optimizer = torch.optim.SGD(self._norms, _RATE, _MOMENTUM)

    def learn(self, bank: MemoryBank) -> None:
        descend(self._optimizer, self.entropies(self._student.moments(bank, bank.trips[-1])).mean())

    def entropies(self, moments: Sequence[StepInputs]) -> Tensor:
        """In nats."""
        log_chances = self._student.look(moments).plan.logits.log_softmax(1)
        return -(log_chances.exp() * log_chances.clamp(min=-100)).sum(1)


class Sar(Tent):
    """Learns only from reliable decisions, by the gradient at the worst weights nearby, and
    starts again when it has grown sure of everything."""

    def __init__(self, student: OnlineLearner) -> None:
        super().__init__(student)
        self._original = [parameter.detach().clone() for parameter in self._norms]
        self._usual_nats: float | None = None

    def learn(self, bank: MemoryBank) -> None:
        moments = self._student.moments(bank, bank.trips[-1])
        if (loss := self._reliable_entropy(moments)) is None:
            return
        before = [parameter.detach().clone() for parameter in self._norms]
        slopes = torch.autograd.grad(loss, self._norms, materialize_grads=True)
        scale = _RADIUS / (parameters_to_vector(slopes).norm() + 1e-12)
        self._set([value + scale * slope for value, slope in zip(before, slopes, strict=True)])
        self._optimizer.zero_grad()
        if (loss := self._reliable_entropy(moments)) is not None:
            loss.backward(inputs=self._norms)
        self._set(before)
        if loss is not None:
            self._optimizer.step()
            self._recover_if_collapsed(loss.item())

    def _reliable_entropy(self, moments: Sequence[StepInputs]) -> Tensor | None:
        """The mean of those under 0.4 ln(choices)."""
        entropies, choices = self.entropies(moments), [m.allowed.sum() for m in moments]
        reliable = entropies < _RELIABLE_SHARE * torch.tensor(choices).log()
        return entropies[reliable].mean() if reliable.any() else None

    def _recover_if_collapsed(self, nats: float) -> None:
        usual = nats if self._usual_nats is None else 0.9 * self._usual_nats + 0.1 * nats
        self._usual_nats = usual
        if usual < _COLLAPSED_NATS:
            self._set(self._original)
            self._optimizer.state.clear()
            self._usual_nats = None

    @torch.no_grad()
    def _set(self, values: Sequence[Tensor]) -> None:
        for parameter, value in zip(self._norms, values, strict=True):
            parameter.copy_(value)
