"""The reranker behind `--adapt auto`."""

from vln_copilot_ros.policy.base import Policy
from vln_copilot_ros.policy.reranking.base import Reranker
from vln_copilot_ros.policy.reranking.history_prior import HistoryPrior
from vln_copilot_ros.policy.reranking.speaker_reranker import SpeakerReranker
from vln_copilot_ros.policy.speaker.speaker import Speaker


def auto_reranker(policy: Policy, speaker: Speaker) -> Reranker:
    """Rerank a policy's mapped places by the speaker, and then by similar past instructions."""
    return HistoryPrior(SpeakerReranker(policy, speaker), speaker.reader.encoder)
