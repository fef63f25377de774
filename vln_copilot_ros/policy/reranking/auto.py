"""The reranker behind `--adapt auto`."""

from vln_copilot_ros.policy.base import Policy
from vln_copilot_ros.policy.reranking._history import LearntStore
from vln_copilot_ros.policy.reranking.base import Reranker
from vln_copilot_ros.policy.reranking.history_prior import HistoryPrior
from vln_copilot_ros.policy.reranking.speaker_reranker import SpeakerReranker
from vln_copilot_ros.policy.speaker._scorer import RouteScorer


def auto_reranker(
    policy: Policy, speaker: RouteScorer, store: LearntStore | None = None
) -> Reranker:
    """Rerank a policy's mapped places by the speaker, and then by similar past instructions.

    With a `store`, such as `Agent.map`, those instructions are remembered across restarts.
    """
    return HistoryPrior(SpeakerReranker(policy, speaker), speaker.reader.encoder, store)
