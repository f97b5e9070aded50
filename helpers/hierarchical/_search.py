"""`model`'s β and covariance from a few sums for each person, and the choice of C and the prior."""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd

from helpers._inputs import Floats
from helpers._linear import ROWS_AT_ONCE
from helpers.hierarchical._design import Design

SAMPLED_PEOPLE = 200  # enough to estimate C
CLEAR_MISFIT = 3.4  # standard errors

# Z is the columns of X that make a person's own curve, and M = [X y].
type Sums = tuple[int, Floats, Floats]  # a batch; ZᵀM for each of some people in it; their MᵀM


def whitened_sums(data: pd.DataFrame, design: Design) -> tuple[Floats, float, float]:
    """Each batch's σ² Mᵀ C⁻¹ M; the SD of people's own curves; and the noise SD σ."""
    people = np.random.default_rng(0).permutation(data["person"].max() + 1)
    sampled = data[data["person"].isin(people[:SAMPLED_PEOPLE])]
    sample = list(_sums(sampled, design))
    ratios, noise_sd = _variances(sample, len(sampled), design)
    sums = np.zeros((data["batch"].max() + 1, *sample[0][2].shape))
    for batch, ZM, MM in sample if len(sampled) == len(data) else _sums(data, design):
        sums[batch] += _whitened(ZM, MM, ratios)
    return sums, noise_sd * float(ratios.sum()) ** 0.5, noise_sd


def _sums(data: pd.DataFrame, design: Design) -> Iterator[Sums]:
    """People with equally many rows are stacked, and worked out together."""
    data = data.sort_values("person", kind="stable")
    x, y = data["x"].to_numpy(), data["y"].to_numpy() - design.level
    contrasts = design.contrasts[data["condition"]]

    def products(rows: np.ndarray) -> tuple[Floats, Floats]:
        M = np.column_stack([design.matrix(x[rows.flat], contrasts[rows.flat]), y[rows.flat]])
        stacked = M.reshape(*rows.shape, -1)
        return stacked[..., : design.own_columns].mT @ stacked, M.T @ M

    sizes = data.groupby("person")["y"].transform("size")
    for (batch, size), rows in data.groupby(["batch", sizes]).indices.items():
        parts = np.array_split(rows.reshape(-1, size), 1 + size // ROWS_AT_ONCE, axis=1)
        ZM, MM = (reduce(np.add, each) for each in zip(*map(products, parts)))
        yield batch, ZM, MM


def _whitened(ZM: Floats, MM: Floats, ratios: Floats) -> Floats:
    """Woodbury's identity, for C = σ² (Z diag(ratios) Zᵀ + I)."""
    root = np.linalg.inv(np.linalg.cholesky(ZM[..., : len(ratios)] + np.diag(1 / ratios)))
    explained = (root @ ZM).reshape(-1, len(MM))
    return np.asarray(MM - explained.T @ explained)


def _variances(sample: list[Sums], n: int, design: Design) -> tuple[Floats, float]:
    """The variances of a person's weights over σ², and σ, by MacKay's updates of the evidence."""
    ZM, MM = np.concatenate([ZM for _, ZM, _ in sample]), reduce(np.add, (MM for *_, MM in sample))
    q, conditions = design.own_columns, len(design.contrasts)
    p = min(len(MM) - 1, max(n // 40, q))  # more columns of X would soak up how people differ
    columns = [*range(p), -1]
    ZM, MM = ZM[..., columns], MM[columns][:, columns]
    wave, contrast = np.divmod(np.arange(q), conditions)
    kind = 2 * np.frexp(wave)[1] + (contrast > 0)  # waves within an octave share a variance
    alike, ratios = kind[:, None] == kind, 1 / (1.0 + wave) ** 2
    for step in range(12):
        if step % 4 == 0:  # β changes little, and costs the most
            sums, residual = _whitened(ZM, MM, ratios), np.eye(len(MM))[-1]
            residual[:p] = -np.linalg.solve(sums[:p, :p] + 1e-9 * np.eye(p), sums[:p, -1])
        covariance, Zr = np.linalg.inv(ZM[..., :q] + np.diag(1 / ratios)), ZM @ residual
        u = (covariance @ Zr[..., None])[..., 0]
        noise = max(residual @ MM @ residual - np.sum(u * Zr), 1e-12 * MM[-1, -1]) / max(n - p, 1)
        learnt = np.sum(1 - covariance.diagonal(0, 1, 2) / ratios, axis=0)
        ratios = np.clip(alike @ np.sum(u**2, axis=0) / (alike @ learnt + 1e-9) / noise, 1e-6, 1e6)
    return ratios, float(noise) ** 0.5


class Weights(NamedTuple):
    """The population's weights, and what each batch of people adds to the doubt about them."""

    beta: Floats
    influence: Floats  # a row for each batch: β's covariance is influence.T @ influence
    information: Floats  # each batch's σ² Xᵀ C⁻¹ X
    groups: np.ndarray
    smoothing: Floats
    used: np.ndarray  # which columns of X these are the weights of
    bending: float  # the variance that a curve's slope gains in a unit of x


def jackknife(sums: Floats, design: Design, groups: np.ndarray) -> Weights:
    """Leave out each batch in turn."""
    XX, Xy = sums[:, :-1, :-1], sums[:, :-1, -1]
    smoothing = design.smoothing(_cutoffs(XX, Xy, design))
    used = smoothing < 100  # the other weights are as good as 0
    XX, Xy, smoothing = XX[:, used][:, :, used], Xy[:, used], smoothing[used]
    A = with_prior(XX.sum(axis=0), smoothing)
    beta, moves = np.linalg.solve(A, Xy.sum(axis=0)), []
    for own_XX, own_Xy in zip(XX, Xy):
        own_A = with_prior(own_XX, smoothing)
        moves.append(np.linalg.solve(A - own_A, own_Xy - own_A @ beta))
    N = np.bincount(groups)[groups, None]
    roughness = np.repeat(np.pi * design.frequencies, len(design.contrasts))[used] ** 4
    bending = np.median((roughness * beta**2)[smoothing < 1]) / np.ptp(design.waves.x) ** 3
    return Weights(beta, np.sqrt((N - 1) / N) * moves, XX, groups, smoothing, used, bending)


def with_prior(XX: Floats, smoothing: Floats) -> Floats:
    return XX + np.diag(smoothing * XX.diagonal())


def _cutoffs(XX: Floats, Xy: Floats, design: Design) -> Floats:
    """For each contrast, a frequency well above one that leaves no clear misfit at any x."""
    total, conditions, waves = XX.sum(axis=0), len(design.contrasts), design.waves(design.waves.x).T
    cutoffs = np.full(conditions, design.lowest_cutoff / 1.5)
    for _ in range(3):
        beta = np.linalg.solve(with_prior(total, design.smoothing(cutoffs)), Xy.sum(axis=0))
        gradients = (Xy - XX @ beta).reshape(len(XX), -1, conditions).transpose(2, 0, 1)
        misfit = np.zeros(conditions, bool)
        for scale in (2, 4, np.inf):  # broad misfits, then narrow ones
            seen = design.frequencies < scale * cutoffs[:, None, None]
            residuals = (gradients * seen) @ waves  # by contrast, batch and x
            variance = len(XX) * residuals.var(axis=1, ddof=1).mean(axis=1)
            misfit |= np.max(residuals.sum(axis=1) ** 2, axis=1) > CLEAR_MISFIT**2 * variance
        if not misfit.any():
            break
        misfit[1:] = misfit[1:].any()  # all differences between conditions are smoothed alike
        cutoffs[misfit] *= 3
    return 1.5 * cutoffs
