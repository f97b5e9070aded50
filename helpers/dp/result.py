"""A fitted Dirichlet process mixture: its densities, and who sits with whom."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from helpers._inputs import Floats
from helpers.mixtures._sampler import Chain
from helpers.mixtures.result import MixtureFit


@dataclass(frozen=True, eq=False, repr=False)
class DPMixtureFit(MixtureFit):
    """`.draws` holds `clusters`, the number of occupied clusters, and `alpha`."""

    _labels: NDArray[np.int16]

    @property
    def cluster_probabilities(self) -> pd.Series:
        """The posterior probability of each number of clusters."""
        clusters = pd.Series(self.draws["clusters"].to_numpy().ravel(), name="clusters")
        return clusters.value_counts(normalize=True).sort_index().rename("probability")

    @property
    def assignments(self) -> NDArray[np.int16]:
        """Each value's cluster, with shape (all draws, n). Numbers hold within one draw only."""
        if self._labels.size == 0:
            raise ValueError(f"assignments are kept for at most {Chain.most_labelled:,} values")
        return self._labels[:, np.argsort(np.argsort(self.y))]  # the sampler sorts y

    @cached_property
    def coclustering(self) -> Floats:
        """The n by n probabilities that two values share a cluster, in the order of y."""
        z = self.assignments
        together = np.zeros((len(self.y), len(self.y)))
        for j in range(z.max() + 1):
            is_member = (z[z.max(axis=1) >= j] == j).astype(np.float32)
            together += is_member.T @ is_member
        return together / len(z)

    def _heading(self) -> str:
        return f"DP mixture of normals for {len(self.y):,} values\n{self._settings()}"
