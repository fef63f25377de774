"""Each way of adapting, by the property that defines it."""

import random
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from flat import Flat
from support import SCAN, read, row, write
from vln_copilot_ros import Agent, events
from vln_copilot_ros.benchmarks.scores.curve import BuildingRun
from vln_copilot_ros.benchmarks.speed.steps import Course
from vln_copilot_ros.benchmarks.speed.synthetic_maps import synthetic_graph, synthetic_observations
from vln_copilot_ros.core.files import sha256
from vln_copilot_ros.core.settings import MapSettings, PolicySettings
from vln_copilot_ros.learning.adaptation import back_translation, entropy, offline
from vln_copilot_ros.learning.adaptation.agent import AdaptingAgent
from vln_copilot_ros.learning.adaptation.back_translation import BackTranslation
from vln_copilot_ros.learning.adaptation.memory_bank import MemoryBank, PastEpisode
from vln_copilot_ros.learning.adaptation.online_learner import learner_factory
from vln_copilot_ros.learning.adaptation.proxies import MaskedRegions, MaskedWords
from vln_copilot_ros.learning.adaptation.tour_history import MAX_HISTORY_STEPS, TourHistory
from vln_copilot_ros.learning.settings import AdaptSettings
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.loading import DEFAULT_BUNDLE, load_policy
from vln_copilot_ros.policy.model import _route_choice
from vln_copilot_ros.policy.reranking.history_prior import HistoryPrior
from vln_copilot_ros.policy.reranking.keywords import KeywordReranker
from vln_copilot_ros.policy.reranking.speaker_reranker import CANDIDATES, WEIGHT, SpeakerReranker
from vln_copilot_ros.policy.runtime.checkpoints import bundled_network, checkpoint_content
from vln_copilot_ros.policy.speaker._scorer import OnnxScorer
from vln_copilot_ros.policy.speaker.routes import Route, RouteFeaturizer
from vln_copilot_ros.policy.speaker.speaker import load_speaker
from vln_copilot_ros.worlds.matterport.folder import DataFolder
from vln_copilot_ros.worlds.matterport.observations import ObservationSpec, load_observations
from vln_copilot_ros.worlds.matterport.world import MatterportWorld

INSTRUCTION = "walk down the hallway past the door and stop in the bathroom by the toilet"
PATH = ("kitchen", "hall1", "hall2", "hall3", "bathroom")


@pytest.fixture(scope="module")
def policy():
    return load_policy("default")


@pytest.fixture(scope="module")
def learners(policy):
    return learner_factory(policy.info, remembers=True)


@pytest.fixture(scope="module")
def speaker():
    return load_speaker()


@pytest.fixture
def bank(folder):
    bank = MemoryBank.without_frontier(load_observations(folder, SCAN, ObservationSpec()).values())
    bank.trips.append(PastEpisode(INSTRUCTION, bank.walk(Route(PATH, 0.0))))
    return bank


def changed(learner, original):
    pairs = zip(learner.network.named_parameters(), original.network.parameters(), strict=True)
    return {name for (name, now), before in pairs if not torch.equal(now, before)}


def scores_of(policy, observations, remembered=(), instruction=INSTRUCTION):
    topo_map = TopoMap()
    policy.forget()
    policy.instruct(instruction)
    for seen in (*remembered, *observations):
        topo_map.add(seen)
        policy.observe(seen)
    return policy.score(topo_map, [seen.place for seen in observations])


def test_a_learner_replaying_an_episode_scores_as_the_policy_did(policy, bank):
    learner, observations = (
        learner_factory(policy.info, remembers=False)(),
        bank.trips[0].stands[:3],
    )
    logits = learner.look(learner.moments(bank, PastEpisode(INSTRUCTION, observations))).plan.logits
    confidence = scores_of(policy, observations).confidence
    assert logits[2, 0].sigmoid().item() == pytest.approx(confidence, rel=1e-3)


def test_tent_lowers_the_entropy_and_touches_only_norm_layers(learners, bank):
    tent = entropy.Tent(learner := learners())
    steps = learner.moments(bank, bank.trips[0])
    before = tent.entropies(steps).mean()
    for _ in range(5):
        tent.learn(bank)
    assert tent.entropies(steps).mean() < before
    layers = {
        learner.network.get_submodule(n.rpartition(".")[0]) for n in changed(learner, learners())
    }
    assert {type(layer) for layer in layers} == {nn.LayerNorm}


def test_sar_learns_only_from_reliable_decisions_and_recovers(learners, bank, monkeypatch):
    sar = entropy.Sar(learner := learners())
    for reliable, collapsed, moves in ((0, 0, False), (1, 0, True), (1, 99, False)):
        monkeypatch.setattr(entropy, "_RELIABLE_FRACTION", reliable)
        monkeypatch.setattr(entropy, "_COLLAPSED_NATS", collapsed)
        sar.learn(bank)
        assert bool(changed(learner, learners())) == moves


def test_sar_steps_by_the_gradient_at_worse_weights_nearby(learners, bank, monkeypatch):
    monkeypatch.setattr(entropy, "_RELIABLE_FRACTION", 1)
    sar, seen = entropy.Sar(learners()), []
    measure = sar.entropies
    sar.entropies = lambda steps: seen.append(measure(steps)) or seen[-1]
    sar.learn(bank)
    assert seen[1].mean() > seen[0].mean()


@pytest.mark.parametrize("kind", [MaskedWords, MaskedRegions])
def test_a_proxy_task_learns_to_fill_in_what_is_masked(learners, bank, kind):
    method = kind(learner := learners(), rng := random.Random(0))
    losses = []
    for updates in (1, 30):
        for _ in range(updates):
            method.learn(bank)
        state = rng.getstate()
        rng.seed(1)
        losses.append(method.loss(bank, bank.trips * 8).item())
        rng.setstate(state)
    assert losses[1] < 0.9 * losses[0]
    assert changed(learner, learners())
    assert not any(name.startswith("panorama") for name in changed(learner, learners()))


def test_a_masked_views_target_is_its_captions_words(learners, bank):
    method = MaskedRegions(learner := learners(), random.Random(0))
    method.learn(bank)
    target, words = method.heads.classes(bank.seen["bedroom"])[0], learner.network.config.vocabulary
    assert {"bedroom", "bed", "pillow"} <= (named := {words[i] for i in np.flatnonzero(target)})
    assert named <= {*["a", "bedroom", "with", "bed", "and", "pillow"]}


@pytest.mark.parametrize("remembers", [True, False])
def test_back_translation_imitates_instructed_routes_of_the_known_map(
    policy, speaker, bank, remembers
):
    method = BackTranslation(learner_factory(policy.info, remembers)(), speaker, random.Random(0))
    examples = method.lessons(bank, 4, ends=["bathroom"])
    assert {route.places for _, route in examples} == {PATH}
    assert any("bathroom" in text for text, _ in examples)
    before = method.loss(bank, examples)
    method.imitate(bank, examples * 4)
    assert method.loss(bank, examples) < before


def test_history_tokens_sway_the_scores_but_cannot_be_chosen(learners, bank):
    method, observations = TourHistory(learner := learners()), bank.trips[0].stands[:2]
    before = scores_of(method.policy, observations)
    bank.observations *= 20
    method.learn(bank)
    after = scores_of(method.policy, observations)
    assert len(method.history) == MAX_HISTORY_STEPS
    assert after.places.keys() == before.places.keys() == {"hall2"}
    assert after.stop != pytest.approx(before.stop)
    assert not changed(learner, learners())


def test_keywords_are_tied_to_places_and_draw_the_agent_there(policy, bank):
    method, observations = KeywordReranker(policy), [bank.seen["hall2"]]
    before = scores_of(method, observations, instruction="find the toilet").places
    method.learn(bank)
    after = scores_of(method, observations, instruction="find the toilet").places
    assert method.tied["toilet"] == {"bathroom"}
    assert "stove" not in method.tied  # It was seen, but nobody has asked for it.
    assert max(after, key=lambda place: after[place] - before[place]) == "hall3"


def test_the_speaker_reranks_routes_of_any_length(policy, speaker):
    known = list(
        synthetic_observations(synthetic_graph(25, DataFolder(Path("/nowhere"))), 0).values()
    )
    bank, start = MemoryBank.without_frontier(known), known[0]
    plain, reranked = (
        scores_of(p, [start], known) for p in (policy, SpeakerReranker(policy, speaker))
    )
    routes = {p: Route((start.place, *bank.map.route(start.place, p)), 0.0) for p in plain.places}
    assert sum(reranked.places[place] == plain.places[place] for place in routes) <= 1
    eligible = sorted(routes, key=plain.places.get, reverse=True)[: CANDIDATES - 1]
    inputs = [RouteFeaturizer(speaker.reader, known).inputs(routes[place]) for place in eligible]
    fits = speaker.fits(INSTRUCTION, inputs, speaker.kind_of(INSTRUCTION, inputs[0]))
    gains = np.array([reranked.places[place] - plain.places[place] for place in eligible])
    assert gains - gains[0] == pytest.approx(WEIGHT * (fits - fits[0]), abs=1e-3)
    best = [max(scores.stop, *scores.places.values()) for scores in (plain, reranked)]
    assert best[0] == pytest.approx(best[1])


def test_a_vague_instruction_leans_to_where_a_similar_one_seemed_to_lead(policy, speaker, bank):
    method = HistoryPrior(policy, speaker.reader.encoder)
    vague = "go upstairs and dust the tall object that stands beside the window"

    def probabilities(scorer, earlier, instruction):
        scores_of(scorer, [bank.seen["hall1"]], bank.observations, earlier)
        scorer.instruct(instruction)
        scores = scorer.score(bank.map, ["hall1"])
        logits = [scores.stop, *scores.places.values()]
        return scores.places["bathroom"] - np.logaddexp.reduce(logits), max(logits)

    alike, unlike = (
        f"{vague} in the bathroom",
        "bring me one of the new towels that are in the bathroom",
    )
    plain, best = probabilities(policy, alike, vague)
    led, same_best = probabilities(method, alike, vague)
    assert led > max(plain, probabilities(method, unlike, vague)[0])
    assert same_best == pytest.approx(best)
    turn = f"turn left, {vague}"
    assert probabilities(method, alike, turn) == probabilities(policy, "x", turn)
    assert probabilities(method, f"{alike} and stop", vague) == (plain, best)


def test_the_speaker_scores_alike_with_and_without_pytorch(speaker, bank):
    featurizer = RouteFeaturizer(speaker.reader, bank.observations)
    inputs = [featurizer.inputs(Route(PATH[:length], 0.0)) for length in (1, 3, 5)]
    kind = speaker.kind_of(INSTRUCTION, inputs[0])
    scorer = OnnxScorer()
    assert scorer.kind_of(INSTRUCTION, inputs[0]) == kind
    fits = speaker.fits(INSTRUCTION, inputs, kind)
    assert scorer.fits(INSTRUCTION, inputs, kind) == pytest.approx(fits, abs=1e-3)


def test_auto_keeps_its_history_across_a_restart_and_leaves_short_requests_alone(tmp_path):
    vague = "go upstairs and dust the tall object that stands beside the window"

    def first_scores(path, instruction, adapt):
        decided = []
        with Agent.load(map=path, adapt=adapt, max_steps=40) as agent:
            agent.navigate(instruction, Flat(), on_event=decided.append, may_ask=False)
        return next(e.decision.scores for e in decided if isinstance(e, events.Decided))

    for name in ("learns", "forgets"):
        first_scores(tmp_path / name, "explore", "none")
    first_scores(tmp_path / "learns", f"{vague} in the dining room", "auto")
    first_scores(tmp_path / "forgets", f"{vague} in the dining room", "none")
    led, plain = (first_scores(tmp_path / name, vague, "auto") for name in ("learns", "forgets"))
    assert led.places["dining"] > plain.places["dining"]
    short = [
        first_scores(tmp_path / "learns", "go to the dining room", how) for how in ("auto", "none")
    ]
    assert short[0] == short[1]


def test_each_building_starts_afresh(learners, folder):
    agent = AdaptingAgent(AdaptSettings(adapt="tent"), 0, PolicySettings(), MapSettings())
    agent.enter("one")
    agent.navigate(
        INSTRUCTION,
        MatterportWorld(load_observations(folder, SCAN, ObservationSpec()), "kitchen", 0),
        "",
    )
    assert changed(agent.method._learner, learners())
    agent.enter("two")
    assert not changed(agent.method._learner, learners())
    agent.close()


@pytest.mark.parametrize("method", ["auto", "sar", "back-translation", "MLM", "mrc", "tour"])
def test_eval_adapts_and_says_so(cli, house, tmp_path, method):
    write(
        house / "gsa-r2r/Test/Residential/Basic/b.json",
        [row(instructions=[INSTRUCTION] * 8, path_id=1)],
    )
    which = ["--task", "gsa-r2r", "--data", house, "--split", "Test-R-Basic"]
    lines = cli("eval", *which, "--adapt", method, "--max-steps", 3, "--out", tmp_path)
    source = read(tmp_path / "metrics.json")["produced_by"]
    assert f"adapted by {method.lower()}" in lines
    assert source["memory"] == ("retained" if method == "auto" else "fresh")
    assert 0 < read(tmp_path / "metrics.json")["adaptation"]["coverage"] <= 100 * 6 / 7


@pytest.mark.slow
@pytest.mark.parametrize("method", ["tent", "mlm", "back-translation"])
def test_a_published_checkpoint_adapts_too(cli, mp3d, duet, tmp_path, method):
    which = ["--task", "r2r", "--data", mp3d, "--episodes", duet / "episodes_r2r.json"]
    policy = ["--policy", duet / "tiny_r2r.pt", "--view-features", duet / "view_features.hdf5"]
    cli("eval", *which, *policy, "--adapt", method, "--max-steps", 2, "--out", tmp_path)
    assert read(tmp_path / "metrics.json")["produced_by"]["adapt"] == method


@pytest.mark.slow
def test_auto_beats_the_retained_map_in_an_unseen_building(cli, mp3d, tmp_path):
    which = ["--task", "r2r", "--data", mp3d]
    for name in ("none", "auto"):
        options = "--memory", "retained", "--shard", "9/11", "--out", tmp_path / name
        cli("eval", *which, "--adapt", name, *options)
    assert (
        read(tmp_path / "auto/metrics.json")["spl"]
        > read(tmp_path / "none/metrics.json")["spl"] + 3
    )


def test_what_cannot_adapt_is_refused(cli, house, tmp_path):
    (junk := tmp_path / "junk").write_bytes(b"junk")
    for options, cause in (
        (["--adapt", "tent", "--policy", "match"], "no network"),
        (["--adapt", "tent", "--ros"], "can only be auto"),
        (["--adapt", "auto", "--speaker", junk], "is no speaker"),
        (["--speaker", junk], "needs --adapt"),
    ):
        assert cause in cli("eval", "--data", house, "--out", tmp_path, *options, status=2)


def test_the_slope_is_fitted_until_the_building_is_covered():
    successes = [float(n % 50 < 10 + 5 * (n // 50)) for n in range(150)] + [0.0] * 100
    run = BuildingRun("a", 1, coverages=[50.0] * 149 + [90.0] * 101, successes=successes)
    assert (run.episodes_to_cover(), run.slope()) == (150, pytest.approx(10))
    assert BuildingRun("a", 1, coverages=[9.0] * 99, successes=successes[:99]).slope() is None


@pytest.mark.slow
@pytest.mark.parametrize("can_learn", [True, False])
def test_adapt_recommends_its_bundle_only_if_learning_helped(cli, tmp_path, monkeypatch, can_learn):
    """The policy starts with scoring heads that output zero, so that it never leaves its start.

    A few updates repair those layers, unless the learning rate is zero.
    """
    monkeypatch.setattr(_route_choice, "_END_COST_PER_M", 0)  # It would outweigh so few updates.
    if not can_learn:
        monkeypatch.setattr(back_translation, "_LEARNING_RATE", 0)
    network = bundled_network(DEFAULT_BUNDLE)
    planner = network.planner
    for layer in (planner.frontier_head[-1], planner.goal_head[-1], planner.credit):
        for parameter in layer.parameters():
            nn.init.zeros_(parameter)
    torch.save(checkpoint_content(network), poor := tmp_path / "poor.pt")
    file, graph = tmp_path / "home.sqlite", synthetic_graph(25, DataFolder(Path("/nowhere")))
    Course(graph, 0, 1).memory(file).close()
    cli("map", "teach", file, "time for tea", next(iter(graph)))
    before, out = sha256([file, poor]), tmp_path / "new"
    command = ["adapt", file, "--policy", poor, "--routes", 32, "--held-back", 16, "--out", out]

    lines = cli(*command)

    verdict = read(out / "adaptation.json")
    assert verdict["recommended"] is can_learn
    assert ("not recommended" in lines) is not can_learn
    assert verdict["taught_requests"]["routes"] == 4
    assert bool(bundled_network(out).planner.goal_head[-1].weight.any()) is can_learn
    assert sha256([file, poor]) == before
    assert "already exists" in cli(*command, status=2)


@pytest.mark.parametrize(
    ("low", "taught_change", "better"),
    [(1, None, True), (1, 0, True), (1, -1, False), (-1, 9, False)],
)
def test_a_gain_must_be_significant_and_cost_no_taught_request(low, taught_change, better):
    taught = {} if taught_change is None else {"spl": {"change": taught_change}}
    assert offline._is_better({"spl": {"change": 9, "low": low}}, taught) is better
