"""Floors and walls, drawn from noise. Each texture is RGB, and tiles a square metre."""

import cv2
import numpy as np

from vln_copilot_ros.core.records import Array

_PX = 256
_WOODS = ((150, 105, 65), (185, 145, 100), (115, 80, 55))
_TILES = ((215, 215, 210), (190, 180, 165), (165, 175, 180))
_CARPETS = ((170, 160, 145), (130, 135, 145), (150, 135, 125))
_PAINTS = ((240, 236, 226), (226, 232, 236), (238, 228, 210), (224, 230, 218), (245, 245, 243))


def floor_texture(kind: str, rng: np.random.Generator) -> Array:
    """Draw a floor of "wood", of "tiles", or else of carpet."""
    if kind == "wood":
        planks = np.repeat(rng.uniform(0.85, 1.1, 8), _PX // 8)[:, None]
        shade = planks + 0.06 * _noise(rng, 6, 128)
        shade[:: _PX // 8] *= 0.7
        return _tint(shade, _WOODS, rng)
    if kind == "tiles":
        shade = 1 + 0.02 * _noise(rng, 16, 16)
        grout = np.arange(_PX) % (_PX // 4) < 2
        shade[grout] = shade[:, grout] = 0.7
        return _tint(shade, _TILES, rng)
    return _tint(1 + 0.05 * _noise(rng, 128, 128), _CARPETS, rng)


def wall_texture(rng: np.random.Generator) -> Array:
    return _tint(1 + 0.008 * _noise(rng, 64, 64), _PAINTS, rng)


def _noise(rng: np.random.Generator, columns: int, rows: int) -> Array:
    return np.asarray(cv2.resize(rng.standard_normal((rows, columns)), (_PX, _PX)))


def _tint(shade: Array, colours: tuple[tuple[int, ...], ...], rng: np.random.Generator) -> Array:
    return np.asarray((shade[..., None] * rng.choice(colours)).clip(0, 255), np.uint8)
