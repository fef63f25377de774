"""Each way of adapting, by the property that defines it."""

import random
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from support import SCAN, read, row, write
from vln_copilot_ros.benchmarks.scores.curve import BuildingRun
from vln_copilot_ros.benchmarks.speed.steps import Course
from vln_copilot_ros.benchmarks.speed.synthetic_maps import synthetic_graph, synthetic_observations
from vln_copilot_ros.core.files import sha256
from vln_copilot_ros.core.settings import MapSettings, PolicySettings
from vln_copilot_ros.learning.adaptation import entropy
from vln_copilot_ros.learning.adaptation.agent import AdaptingAgent
from vln_copilot_ros.learning.adaptation.back_translation import BackTranslation
from vln_copilot_ros.learning.adaptation.memory_bank import MemoryBank, PastEpisode
from vln_copilot_ros.learning.adaptation.online_learner import learner_factory
from vln_copilot_ros.learning.adaptation.proxies import MaskedRegions, MaskedWords
from vln_copilot_ros.learning.adaptation.tour_history import MAX_HISTORY_STEPS, TourHistory
from vln_copilot_ros.learning.settings import AdaptSettings
from vln_copilot_ros.memory.topo_map import TopoMap
from vln_copilot_ros.policy.loading import load_policy
from vln_copilot_ros.policy.reranking.history_prior import HistoryPrior
from vln_copilot_ros.policy.reranking.keywords import KeywordReranker
from vln_copilot_ros.policy.reranking.speaker_reranker import CANDIDATES, WEIGHT, SpeakerReranker
from vln_copilot_ros.policy.speaker.routes import Route, RouteFeaturizer
from vln_copilot_ros.policy.speaker.speaker import load_speaker
from vln_copilot_ros.worlds.matterport.folder import DataFolder
from vln_copilot_ros.worlds.matterport.observations import ObservationSpec, load_observations
from vln_copilot_ros.worlds.matterport.world import MatterportWorld

WORDS = "walk down the hallway past the door and stop in the bathroom by the toilet"
PATH = ("kitchen", "hall1", "hall2", "hall3", "bathroom")


@pytest.fixture(scope="module")
def policy():
    return load_policy("default")


@pytest.fixture(scope="module")
def students(policy):
    return learner_factory(policy.info, remembers=True)


@pytest.fixture(scope="module")
def speaker():
    return load_speaker()


@pytest.fixture
def bank(folder):
    bank = MemoryBank.without_frontier(load_observations(folder, SCAN, ObservationSpec()).values())
    bank.trips.append(PastEpisode(WORDS, bank.walk(Route(PATH, 0.0))))
    return bank


def changed(student, original):
    pairs = zip(student.network.named_parameters(), original.network.parameters(), strict=True)
    return {name for (name, now), before in pairs if not torch.equal(now, before)}


def scores_of(policy, stands, remembered=(), words=WORDS):
    topo_map = TopoMap()
    policy.forget()
    policy.instruct(words)
    for seen in (*remembered, *stands):
        topo_map.add(seen)
        policy.observe(seen)
    return policy.score(topo_map, [seen.place for seen in stands])


def test_a_student_going_over_a_trip_sees_what_the_policy_saw(policy, bank):
    student, stands = learner_factory(policy.info, remembers=False)(), bank.trips[0].stands[:3]
    logits = student.look(student.moments(bank, PastEpisode(WORDS, stands))).plan.logits
    assert logits[2, 0].item() == pytest.approx(scores_of(policy, stands).stop, abs=1e-3)


def test_tent_lowers_the_entropy_and_touches_only_norm_layers(students, bank):
    tent = entropy.Tent(student := students())
    moments = student.moments(bank, bank.trips[0])
    before = tent.entropies(moments).mean()
    for _ in range(5):
        tent.learn(bank)
    assert tent.entropies(moments).mean() < before
    layers = {
        student.network.get_submodule(n.rpartition(".")[0]) for n in changed(student, students())
    }
    assert {type(layer) for layer in layers} == {nn.LayerNorm}


def test_sar_learns_only_from_reliable_decisions_and_recovers(students, bank, monkeypatch):
    sar = entropy.Sar(student := students())
    for reliable, collapsed, moves in ((0, 0, False), (1, 0, True), (1, 99, False)):
        monkeypatch.setattr(entropy, "_RELIABLE_SHARE", reliable)
        monkeypatch.setattr(entropy, "_COLLAPSED_NATS", collapsed)
        sar.learn(bank)
        assert bool(changed(student, students())) == moves


def test_sar_steps_by_the_gradient_at_worse_weights_nearby(students, bank, monkeypatch):
    monkeypatch.setattr(entropy, "_RELIABLE_SHARE", 1)
    sar, seen = entropy.Sar(students()), []
    measure = sar.entropies
    sar.entropies = lambda moments: seen.append(measure(moments)) or seen[-1]
    sar.learn(bank)
    assert seen[1].mean() > seen[0].mean()


@pytest.mark.parametrize("kind", [MaskedWords, MaskedRegions])
def test_a_proxy_task_learns_to_fill_in_what_is_masked(students, bank, kind):
    method = kind(student := students(), rng := random.Random(0))
    losses = []
    for updates in (1, 30):
        for _ in range(updates):
            method.learn(bank)
        state = rng.getstate()
        rng.seed(1)
        losses.append(method.loss(bank, bank.trips * 8).item())
        rng.setstate(state)
    assert losses[1] < 0.9 * losses[0]
    assert changed(student, students())
    assert not any(name.startswith("panorama") for name in changed(student, students()))


def test_a_masked_views_target_is_its_captions_words(students, bank):
    method = MaskedRegions(student := students(), random.Random(0))
    method.learn(bank)
    target, words = method.heads.classes(bank.seen["bedroom"])[0], student.network.config.vocabulary
    assert {"bedroom", "bed", "pillow"} <= (named := {words[i] for i in np.flatnonzero(target)})
    assert named <= {*["a", "bedroom", "with", "bed", "and", "pillow"]}


@pytest.mark.parametrize("remembers", [True, False])
def test_back_translation_imitates_worded_routes_of_the_known_map(policy, speaker, bank, remembers):
    method = BackTranslation(learner_factory(policy.info, remembers)(), speaker, random.Random(0))
    lessons = method.lessons(bank, 4, ends=["bathroom"])
    assert {route.places for _, route in lessons} == {PATH}
    assert any("bathroom" in words for words, _ in lessons)
    before = method.loss(bank, lessons)
    method.imitate(bank, lessons * 4)
    assert method.loss(bank, lessons) < before


def test_a_tours_history_sways_the_scores_but_cannot_be_chosen(students, bank):
    tour, stands = TourHistory(student := students()), bank.trips[0].stands[:2]
    before = scores_of(tour.policy, stands)
    bank.observations *= 20
    tour.learn(bank)
    after = scores_of(tour.policy, stands)
    assert len(tour.history) == MAX_HISTORY_STEPS
    assert after.places.keys() == before.places.keys() == {"hall2"}
    assert after.stop != pytest.approx(before.stop)
    assert not changed(student, students())


def test_keywords_are_tied_to_places_and_draw_the_agent_there(policy, bank):
    method, stands = KeywordReranker(policy), [bank.seen["hall2"]]
    before = scores_of(method, stands, words="find the toilet").places
    method.learn(bank)
    after = scores_of(method, stands, words="find the toilet").places
    assert method.tied["toilet"] == {"bathroom"}
    assert "stove" not in method.tied  # It was seen, but nobody has asked for it.
    assert max(after, key=lambda place: after[place] - before[place]) == "hall3"


def test_the_second_opinion_shifts_chance_among_the_routes_that_the_speaker_knows(policy, speaker):
    known = list(
        synthetic_observations(synthetic_graph(25, DataFolder(Path("/nowhere"))), 0).values()
    )
    bank, start = MemoryBank.without_frontier(known), known[0]
    plain, second = (
        scores_of(p, [start], known) for p in (policy, SpeakerReranker(policy, speaker))
    )
    routes = {p: Route((start.place, *bank.map.route(start.place, p)), 0.0) for p in plain.places}
    judged = [place for place in routes if 5 <= len(routes[place].places) <= 7]
    assert {p for p in routes if second.places[p] != plain.places[p]} == {*judged}
    judged = sorted(judged, key=plain.places.get, reverse=True)[:CANDIDATES]
    inputs = [RouteFeaturizer(speaker.reader, known).inputs(routes[place]) for place in judged]
    fits = speaker.fits(WORDS, inputs, speaker.kind_of(WORDS, inputs[0]))
    gains = np.array([second.places[place] - plain.places[place] for place in judged])
    assert gains - gains[0] == pytest.approx(WEIGHT * (fits - fits[0]), abs=1e-3)
    totals = [np.logaddexp.reduce([s.stop, *s.places.values()]) for s in (plain, second)]
    assert totals[0] == pytest.approx(totals[1])


def test_a_vague_errand_leans_to_where_a_like_one_was_thought_to_lead(policy, speaker, bank):
    method, vague = HistoryPrior(policy, speaker.reader.encoder), "clean the shiny thing"

    def chances(scorer, earlier, words):
        scores_of(scorer, [bank.seen["hall1"]], bank.observations, earlier)
        scorer.instruct(words)
        scores = scorer.score(bank.map, ["hall1"])
        together = np.exp([scores.stop, *scores.places.values()]).sum()
        return np.exp(scores.places["bathroom"]), together

    alike, unlike = f"{vague} in the bathroom", "bring me a towel from the bathroom"
    plain, total = chances(policy, alike, vague)
    led, same_total = chances(method, alike, vague)
    assert led > max(plain, chances(method, unlike, vague)[0])
    assert same_total == pytest.approx(total)
    turn = f"turn left, {vague}"
    assert chances(method, alike, turn) == chances(policy, "x", turn)
    assert chances(method, f"{alike} and stop", vague) == (plain, total)


def test_each_building_starts_afresh(students, folder):
    agent = AdaptingAgent(AdaptSettings(adapt="tent"), 0, PolicySettings(), MapSettings())
    agent.enter("one")
    agent.navigate(
        WORDS, MatterportWorld(load_observations(folder, SCAN, ObservationSpec()), "kitchen", 0), ""
    )
    assert changed(agent.method._student, students())
    agent.enter("two")
    assert not changed(agent.method._student, students())
    agent.close()


@pytest.mark.parametrize("method", ["auto", "sar", "back-translation", "MLM", "mrc", "tour"])
def test_eval_adapts_and_says_so(cli, house, tmp_path, method):
    write(
        house / "gsa-r2r/Test/Residential/Basic/b.json", [row(instructions=[WORDS] * 8, path_id=1)]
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
        (["--adapt", "tent", "--ros"], "without --ros"),
        (["--adapt", "auto", "--speaker", junk], "is no speaker"),
        (["--speaker", junk], "needs --adapt"),
    ):
        assert cause in cli("eval", "--data", house, "--out", tmp_path, *options, status=2)


def test_the_slope_is_fitted_until_the_building_is_covered():
    successes = [float(n % 50 < 10 + 5 * (n // 50)) for n in range(150)] + [0.0] * 100
    stay = BuildingRun("a", 1, coverages=[50.0] * 149 + [90.0] * 101, successes=successes)
    assert (stay.episodes_to_cover(), stay.slope()) == (150, pytest.approx(10))
    assert BuildingRun("a", 1, coverages=[9.0] * 99, successes=successes[:99]).slope() is None


@pytest.mark.slow
def test_adapt_writes_a_new_bundle_and_recommends_it_only_if_better(cli, tmp_path, monkeypatch):
    file, graph = tmp_path / "home.sqlite", synthetic_graph(25, DataFolder(Path("/nowhere")))
    Course(graph, 0, 1).memory(file).close()
    cli("map", "teach", file, "time for tea", next(iter(synthetic_observations(graph, 0))))
    options, before = ["adapt", file, "--routes", 32, "--held-back", 12], sha256([file])
    lines = cli(*options, "--out", tmp_path / "new")
    verdict = read(tmp_path / "new/adaptation.json")
    assert verdict["recommended"] == ("not recommended" not in lines)
    assert verdict["held_back"]["spl"]["low"] > 0 or not verdict["recommended"]
    assert verdict["taught_requests"]["routes"] == 4
    assert load_policy(str(tmp_path / "new")).info.digest != load_policy("default").info.digest
    assert sha256([file]) == before
    assert "already exists" in cli(*options, "--out", tmp_path / "new", status=2)

    monkeypatch.setattr(BackTranslation, "imitate", lambda *_: None)
    assert "not recommended: keep default" in cli(*options, "--out", tmp_path / "same")
