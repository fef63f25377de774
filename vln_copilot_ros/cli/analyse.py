"""Ask the copilot what would help where a policy is confused, and cluster its answers."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from pydantic import Field

from vln_copilot_ros.cli.options import add_options, read_options
from vln_copilot_ros.cli.unaided import add_sample_options, sample_confused_steps
from vln_copilot_ros.core.extras import require
from vln_copilot_ros.core.files import write_json
from vln_copilot_ros.core.settings import EpisodeSettings, Settings


class _Clustering(Settings):
    max_clusters: int = Field(
        default=10, ge=2, le=100, description="the largest number of clusters to try"
    )


def configure(parser: ArgumentParser) -> None:
    add_sample_options(parser, "the JSON file for every step's answers, and the clusters")
    add_options(parser, _Clustering, "the clusters")


def run(arguments: Namespace) -> None:
    require("sklearn", "the pre-analysis")
    from vln_copilot_ros.copilot.analysis import cluster, diagnose
    from vln_copilot_ros.copilot.batches import ask_each
    from vln_copilot_ros.copilot.prompts import scene
    from vln_copilot_ros.language.sentence_encoder import SentenceEncoder
    from vln_copilot_ros.worlds.matterport.folder import DataFolder

    clustering = read_options(arguments, _Clustering)
    settings = read_options(arguments, EpisodeSettings)
    confused, copilot, sample = sample_confused_steps(arguments)
    folder = DataFolder(settings.data)
    cases = [(s.situation(), s.right_action(folder.building(s.episode.scan))) for s in confused]
    diagnoses = ask_each(
        copilot.model, lambda c: diagnose(copilot, *c, sample.copilot_timeout_s), cases
    )
    steps = [
        {"scene": scene(situation), "right_action": right, **asdict(diagnosis)}
        for (situation, right), diagnosis in zip(cases, diagnoses, strict=True)
        if diagnosis
    ]
    remedies = [step["remedy"] for step in steps]
    vectors = SentenceEncoder().embed(remedies, keep=False)
    clusters, silhouettes = cluster(
        remedies, vectors, clustering.max_clusters, settings.seed % 2**32
    )
    report = {"format_version": 1, "written_by_model": copilot.model.name}
    report |= {"silhouettes": silhouettes, "clusters": [*map(asdict, clusters)], "steps": steps}
    write_json(arguments.out, report)
    print(f"{len(steps):,} confused steps. The silhouette of each k:")
    print("  " + ", ".join(f"{k}: {value:.2f}" for k, value in silhouettes.items()))
    for each in clusters:
        print(f"{len(each.members):5}  " + "\n       ".join(each.typical))
    print(f"every answer is in {arguments.out}")
