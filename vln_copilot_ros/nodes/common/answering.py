"""The base of `panorama`, `captioner` and `copilot`, which do slow work on request."""

from collections.abc import Callable, Mapping
from threading import Event
from typing import Any

from vln_copilot_interfaces import msg

from vln_copilot_ros.core.errors import CancelledError, VlnError
from vln_copilot_ros.nodes.common.base import DEPTH, BaseNode
from vln_copilot_ros.nodes.conversions import messages

_POLL_S = 0.1
_LOOK_TOPICS = {msg.Observation: "observation", msg.Place: "look_failure"}


class AnsweringNode(BaseNode):
    """A node that answers the latest request on its working thread, once for each step.

    Older requests are dropped, so memory stays flat. A repeated request gets the same answer.
    `topics` gives the topic for each type of answer.
    """

    def __init__(
        self, name: str, stopping: Event, topics: Mapping[Any, str] = _LOOK_TOPICS
    ) -> None:
        super().__init__(name, stopping)
        self.request: Any = None
        self.news = Event()
        self._answered: tuple[object, Callable[[], None]] | None = None
        self._answer_publishers = {
            kind: self.create_publisher(kind, topic, DEPTH) for kind, topic in topics.items()
        }

    def answer(self, request: Any) -> Any:
        """Returns the message to publish. A VlnError is published as a fault in a `Place`."""
        raise NotImplementedError

    def idle(self) -> None:
        """Waits briefly for a request. A subclass may do other short work here."""
        self.news.wait(_POLL_S)

    def answer_on(self, kind: Any, topic: str) -> None:
        """Publishes answers of the message type `kind` on `topic`."""
        self._answer_publishers[kind] = self.create_publisher(kind, topic, 1)

    def on_request(self, request: Any) -> None:
        """Takes a request from a subscription. It must have a `step`."""
        self.request = request
        self.news.set()
        if (answered := self._answered) and answered[0] == _key(request):
            answered[1]()

    def work(self) -> None:
        while not self.stopping.is_set():
            self.news.clear()
            request = self.request
            if request is None or (self._answered and self._answered[0] == _key(request)):
                self.idle()
            else:
                self._answer(request)

    def _answer(self, request: Any) -> None:
        self.fault = ""
        try:
            answer = self.answer(request)
        except VlnError as error:
            self.fault = "" if isinstance(error, CancelledError) else str(error)
            fault = messages.write_fault(error)
            answer = msg.Place(header=self.header(), step=request.step, fault=fault)
        publisher = self._answer_publishers[type(answer)]
        self._answered = _key(request), lambda: publisher.publish(answer)
        publisher.publish(answer)


def _key(request: Any) -> object:
    """A glance that is declined passes its step on to a look, which needs an answer of its own."""
    return request.step, getattr(request, "moving", False)
