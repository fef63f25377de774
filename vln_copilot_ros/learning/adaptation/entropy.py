"""Adaptation by entropy minimisation: TENT (Wang et al., 2021) and SAR (Niu et al., 2023)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector

from vln_copilot_ros.learning.adaptation.memory_bank import MemoryBank
from vln_copilot_ros.learning.adaptation.online_learner import OnlineLearner, StepInputs, descend

_LEARNING_RATE = 1e-3
_MOMENTUM = 0.9
# SAR's thresholds, which were not tuned here.
_RELIABLE_FRACTION = 0.4  # Of ln(choices), the highest possible entropy.
_RADIUS = 0.05  # The length of the sharpness-aware perturbation.
_COLLAPSED_NATS = 0.2  # A moving average of the entropy below this resets the weights.


class Tent:
    """Lowers the mean entropy of the last episode's decisions, by training the layer norms."""

    def __init__(self, student: OnlineLearner) -> None:
        self.policy = student.policy()
        self._learner = student
        modules = (module for part in student.learners() for module in part.modules())
        self._norms = [p for m in modules if isinstance(m, nn.LayerNorm) for p in m.parameters()]
        self._optimizer = torch.optim.SGD(self._norms, _LEARNING_RATE, _MOMENTUM)

    def learn(self, bank: MemoryBank) -> None:
        descend(self._optimizer, self.entropies(self._learner.moments(bank, bank.trips[-1])).mean())

    def entropies(self, moments: Sequence[StepInputs]) -> Tensor:
        """Return each step's entropy H = -sum p ln p over its choices, in nats."""
        log_probabilities = self._learner.look(moments).plan.logits.log_softmax(1)
        return -(log_probabilities.exp() * log_probabilities.clamp(min=-100)).sum(1)


class Sar(Tent):
    """TENT with a filter on decisions, a sharpness-aware step, and a reset on collapse.

    It learns only from reliable decisions, whose entropy is under 0.4 ln(choices). With g their
    gradient at the weights w, it steps along the gradient at w + radius * g / |g|. Once it has
    become sure of everything, it returns to the original weights.
    """

    def __init__(self, student: OnlineLearner) -> None:
        super().__init__(student)
        self._original = [parameter.detach().clone() for parameter in self._norms]
        self._average_nats: float | None = None

    def learn(self, bank: MemoryBank) -> None:
        steps = self._learner.moments(bank, bank.trips[-1])
        if (loss := self._measure_reliable_entropy(steps)) is None:
            return
        before = [parameter.detach().clone() for parameter in self._norms]
        gradients = torch.autograd.grad(loss, self._norms, materialize_grads=True)
        scale = _RADIUS / (parameters_to_vector(gradients).norm() + 1e-12)
        self._set(
            [value + scale * gradient for value, gradient in zip(before, gradients, strict=True)]
        )
        self._optimizer.zero_grad()
        if (loss := self._measure_reliable_entropy(steps)) is not None:
            loss.backward(inputs=self._norms)
        self._set(before)
        if loss is not None:
            self._optimizer.step()
            self._recover_if_collapsed(loss.item())

    def _measure_reliable_entropy(self, steps: Sequence[StepInputs]) -> Tensor | None:
        """Return the mean entropy of the reliable decisions, or None if there are none."""
        entropies = self.entropies(steps)
        choices = [m.allowed.sum() for m in steps]
        reliable = entropies < _RELIABLE_FRACTION * torch.tensor(choices).log()
        return entropies[reliable].mean() if reliable.any() else None

    def _recover_if_collapsed(self, nats: float) -> None:
        average = nats if self._average_nats is None else 0.9 * self._average_nats + 0.1 * nats
        self._average_nats = average
        if average < _COLLAPSED_NATS:
            self._set(self._original)
            self._optimizer.state.clear()
            self._average_nats = None

    @torch.no_grad()
    def _set(self, values: Sequence[Tensor]) -> None:
        for parameter, value in zip(self._norms, values, strict=True):
            parameter.copy_(value)
