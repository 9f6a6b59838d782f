"""From segments to speakers: joining groups of segments until the rest are different people.

A short segment's embedding is mostly noise, and a noisy room lowers every cosine, so no cosine can
be the threshold. The *likeness* of two groups is their segments' mean product, divided by the same
within each group. It is near 1 for one voice, however short or noisy the segments are.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from sidtool.arrays import Array
from sidtool.recognition.embedder import Tuning

# A small group's agreement is taken to be like the other groups', and theirs to be near 1.
GROUP_PRIOR, OVERALL_PRIOR, USUAL_AGREEMENT, LEAST_AGREEMENT = 3.0, 2.0, 0.9, 0.2
LOWEST_CAP = 1.0  # On agreement; for in a quick exchange, neighbours are not one speaker's.
# Of the mean cepstra: their scatter before any is seen, how far one speaker's drift however much is
# heard, and the bounds on the log of their distance.
USUAL_SCATTER, COLOUR_DRIFT, COLOUR_RANGE = 0.6, 0.2, (-0.5, 1.5)
UNIT_SECONDS = 2.0  # Of a segment of weight 1.
SURE_MARGIN = 0.2  # Below the product of neighbours, where that is unusually high.
# A group that is more than ten times smaller than another needs less likeness to join it.
USUAL_IMBALANCE, SATELLITE_SLOPE, SATELLITE_MOST = 10.0, 0.15, 0.33
CLOSE_CALL = 0.15  # Before a join with less margin, each part may move to the group it fits best.


@dataclass(frozen=True)
class Groups:
    """Sums over the segments of each group, weighted. They add up when groups are joined."""

    vectors: Array
    weights: Array
    own_products: Array  # Of each weighted vector with itself, which says nothing of agreement.
    own_weights: Array  # Squared.
    neighbours: Array  # Each segment's product with the more alike of the two beside it.
    colours: Array
    colour_squares: Array
    counts: Array

    @classmethod
    def of(cls, vectors: Array, weights: Array, colours: Array) -> "Groups":
        """A group for each of some successive segments."""
        next_ones = np.pad(np.einsum("ij,ij->i", vectors[1:], vectors[:-1]), 1)
        neighbours = weights * np.maximum(next_ones[1:], next_ones[:-1])
        weighted = vectors * weights[:, None].astype(np.float32)
        own, squares = np.square(weighted).sum(axis=1), weights * np.square(colours).sum(axis=1)
        colours, ones = colours * weights[:, None], np.ones(len(weights))
        return cls(weighted, weights, own, weights**2, neighbours, colours, squares, ones)

    @classmethod
    def together(cls, parts: Sequence["Groups"]) -> "Groups":
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.weights)

    def joined(self, labels: Array) -> "Groups":
        """A group for each label. They run from 0 without a gap."""
        return Groups(*(_sums(getattr(self, field.name), labels) for field in fields(self)))

    def agreements(self, squares: Array) -> Array:
        """Each group's mean product of two different segments, from its vector's square."""
        products, pairs = squares - self.own_products, self.weights**2 - self.own_weights
        overall = (products.sum() + OVERALL_PRIOR * USUAL_AGREEMENT) / (pairs.sum() + OVERALL_PRIOR)
        shrunk: Array = (products + GROUP_PRIOR * overall) / (pairs + GROUP_PRIOR)
        return shrunk.clip(LEAST_AGREEMENT, self._most_agreement())

    def evidence(self, squares: Array) -> Array:
        """Each group's weight, less what only repeats: noise that averaging has not removed."""
        left = (squares / self.weights**2 - self._most_agreement()) / self._noise()
        evidence: Array = 1 / np.maximum(1 / self.weights, left)
        return evidence

    def _noise(self) -> float:
        """The square of the noise in a vector of weight 1."""
        return max(1.0, float((self.own_products - self.own_weights).sum() / self.weights.sum()))

    def _most_agreement(self) -> Array:
        """That of neighbours. Segments agree more only if they repeat, as a looped message does."""
        overall = (self.neighbours.sum() + OVERALL_PRIOR) / (self.weights.sum() + OVERALL_PRIOR)
        own = (self.neighbours + GROUP_PRIOR * overall) / (self.weights + GROUP_PRIOR)
        most: Array = own.clip(max(overall, LOWEST_CAP))
        return most

    def fits(self, parts: "Groups", products: Array, labels: Array, squares: Array) -> Array:
        """(parts, groups): how well each part fits each group, leaving itself out of its own.

        `products` are those of the parts' vectors with the groups'. NaN marks a part that is alone.
        """
        own = labels[:, None] == np.arange(len(self))
        others = products - own * np.square(parts.vectors).sum(axis=1)[:, None]
        weights = self.weights - own * parts.weights[:, None]
        weights[weights < 1e-6] = np.nan
        lengths = np.sqrt(weights * (weights * self.agreements(squares) + self._noise()))
        fits: Array = others / parts.weights[:, None] / lengths
        return fits

    def margins(self, products: Array, tuning: Tuning) -> Array:
        """(groups, groups): above 0 where two are likelier to be one speaker than two."""
        lengths = np.sqrt(self.agreements(np.diag(products)))
        within = np.outer(lengths, lengths)
        shortfall = within - products / np.outer(self.weights, self.weights)
        # Agreement beyond the usual comes from the room or the language, which all speakers share.
        likeness = 1 - shortfall / within.clip(max=tuning.most_voice)
        evidence = self.evidence(np.diag(products))
        noise = 1 / evidence[:, None] + 1 / evidence
        means = self.colours / self.weights[:, None]
        squares = np.square(means).sum(axis=1)
        inside = self.colour_squares.sum() - self.weights @ squares
        scatter = (inside + 2 * USUAL_SCATTER * means.shape[1]) / (
            self.counts.sum() - len(self) + 2
        )
        apart = (
            (squares[:, None] + squares - 2 * means @ means.T) / scatter / (noise + COLOUR_DRIFT)
        )
        colour = np.log(apart.clip(*np.exp(COLOUR_RANGE)))
        needed = tuning.likeness + tuning.colour * colour - tuning.doubt * noise
        # Whoever talks for long has odd moments that sound alike: laughs, whispers, imitations.
        imbalance = np.abs(np.log(evidence[:, None] / evidence)) - np.log(USUAL_IMBALANCE)
        needed -= (SATELLITE_SLOPE * imbalance).clip(0, SATELLITE_MOST)
        margins: Array = likeness - needed
        return margins


def first_groups(segments: Groups, tuning: Tuning, least: int) -> Array:
    """A label for each segment, such that each of at `least` so many groups surely is one voice."""
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(segments) <= max(least, 1):
        return np.arange(len(segments))
    means = segments.vectors / segments.weights[:, None].astype(np.float32)
    products = (means @ means.T)[np.triu_indices(len(means), 1)].astype(np.float64)
    sure = max(tuning.sure, segments.neighbours.sum() / segments.weights.sum() - SURE_MARGIN)
    top = max(products.max(), sure)
    labels: Array = fcluster(linkage(top - products, "average"), top - sure, "distance") - 1
    return labels if labels.max() + 1 >= 2 * least - 1 else np.arange(len(segments))


def speakers_among(
    parts: Groups,
    labels: Array,
    tuning: Tuning,
    *,
    least: int = 1,
    most: int | None = None,
    sides: Array | None = None,
) -> Array:
    """A speaker's number for each of `parts`, which start in the groups `labels`.

    There are from `least` to `most` speakers if that can be. Parts of different `sides` stay apart.
    """
    sides = np.zeros(len(parts), np.int64) if sides is None else sides
    between = (parts.vectors @ parts.vectors.T).astype(np.float64)
    # From here on only products matter, so the long vectors need not be added up.
    parts = Groups(np.sqrt(np.diag(between))[:, None], *(getattr(parts, f.name) for f in _REST))
    moved = False
    while (count := labels.max() + 1) > least:
        groups, with_groups = parts.joined(labels), _sums(between, labels).T
        products = _sums(with_groups, labels)
        side = np.zeros(count, np.int64)
        side[labels] = sides
        margins = groups.margins(products, tuning)
        margins[(side[:, None] != side) | np.eye(count, dtype=bool)] = -np.inf
        first, second = np.unravel_index(margins.argmax(), margins.shape)
        best = margins[first, second]
        if best < CLOSE_CALL and not moved:
            fits = groups.fits(parts, with_groups, labels, np.diag(products))
            fits[sides[:, None] != side] = -np.inf
            better = renumbered(fits.argmax(axis=1))  # A part that is alone stays: NaN wins.
            labels, moved = better if better.max() + 1 >= least else labels, True
        elif best >= 0 or (count > (most or count) and best > -np.inf):
            labels, moved = renumbered(np.where(labels == first, second, labels)), False
        else:
            break
    return labels


def renumbered(labels: Array) -> Array:
    """`labels` from 0 without a gap."""
    return np.unique(labels, return_inverse=True)[1]


def _sums(rows: Array, labels: Array) -> Array:
    order = np.argsort(labels, kind="stable")
    starts = np.searchsorted(labels[order], np.arange(labels.max() + 1))
    return np.add.reduceat(rows[order], starts)


_REST = fields(Groups)[1:]
