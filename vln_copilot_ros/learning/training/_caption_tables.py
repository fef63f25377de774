"""Pools a building's captions into panorama features all at once, with views left out at random."""

import numpy as np
from scipy.sparse import csr_matrix

from vln_copilot_ros.core.records import Array
from vln_copilot_ros.learning.training.recipe import RouteTraining
from vln_copilot_ros.policy.model.featurizers import CaptionFeaturizer, rescale_means
from vln_copilot_ros.policy.model.inputs import facing_weights
from vln_copilot_ros.worlds.matterport.observations import ScanObservations


class CaptionTable:
    """The captions of one variant of a building's observations, whose places have equal views."""

    def __init__(self, scenery: ScanObservations, reader: CaptionFeaturizer) -> None:
        captions = [[view.caption for view in seen.views] for seen in scenery.values()]
        distinct, numbers = np.unique(captions, return_inverse=True)
        self._captions: list[str] = distinct.tolist()
        self._numbers = numbers.reshape(len(scenery), -1)
        self._reader = reader
        index = {place: row for row, place in enumerate(scenery)}
        self._yaws = np.array([view.yaw for view in next(iter(scenery.values())).views], np.float32)
        self._views_towards = np.zeros((len(index),) * 2, np.int8)
        for row, seen in enumerate(scenery.values()):
            for waypoint in seen.waypoints:
                self._views_towards[row, index[waypoint.place]] = waypoint.view
        self._features: Array | None = None

    def pool(
        self, sources: Array, targets: Array, settings: RouteTraining, rng: np.random.Generator
    ) -> Array:
        """Return the features of the view from each source towards its target, (n, features).

        Where the two are the same place, they are those of its whole panorama. In a sparse batch,
        each place keeps as few as a quarter of its headings, as when a robot looks only some ways.
        """
        if self._features is None:
            self._features = self._reader.features(self._captions)
        places, views = self._numbers.shape
        kept = rng.random((places, views)) >= rng.uniform(0, 2 * settings.view_dropout)
        if rng.random() < settings.sparse_views_share:
            headings = rng.random((places, 12)) < rng.uniform(0.25, 1, (places, 1))
            kept &= np.tile(headings, views // 12)
        kept[np.arange(places), rng.integers(views, size=places)] = True
        weights = facing_weights(self._yaws[self._views_towards[sources, targets]], self._yaws)
        weights = np.where((sources == targets)[:, None], 1, weights + 1e-7) * kept[sources]
        weights /= weights.sum(axis=1, keepdims=True)
        rows, columns = np.nonzero(weights > 1e-3)
        mixing = csr_matrix(
            (weights[rows, columns], (rows, self._numbers[sources[rows], columns])),
            (len(sources), len(self._captions)),
            np.float32,
        )
        features: Array = mixing @ self._features
        rescale_means(features)
        return features
