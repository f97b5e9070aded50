"""Multidimensional scaling: places for points, from the distances between them."""

import numpy as np
from scipy.sparse.csgraph import laplacian
from scipy.spatial.distance import cdist

from helpers._inputs import Floats


def places(distances: Floats, weights: Floats, dimensions: int) -> Floats:
    """Points whose distances match the given ones by weighted least squares, widest axis first."""
    centre = np.eye(len(distances)) - 1 / len(distances)
    spreads, axes = np.linalg.eigh(-centre @ distances**2 @ centre / 2)  # classical scaling
    points = (axes * np.sqrt(np.maximum(spreads, 0)))[:, ::-1][:, :dimensions]
    spreading = np.linalg.inv(laplacian(weights) + weights.mean())
    for _ in range(300):  # SMACOF, each step of which lowers the misfit
        apart = cdist(points, points)
        stretch = np.divide(distances, apart, out=np.zeros_like(apart), where=apart > 0)
        points, earlier = spreading @ (laplacian(weights * stretch) @ points), points
        if np.abs(points - earlier).max() < 1e-6:
            break
    points = points @ np.linalg.svd(points, full_matrices=False)[2].T
    return points * np.sign(points[np.abs(points).argmax(axis=0), range(dimensions)])
