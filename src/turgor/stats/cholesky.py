"""Sparse Cholesky factors for the equations of a mixed model.

The unknowns are eliminated in three stages. Large terms whose levels share no equation, such as plants and plots, are
absorbed. What is left falls into a dense part for each site or block. The terms that all parts share come last.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky, solve_triangular
from scipy.sparse.csgraph import connected_components

from turgor.core.errors import InputError

MAX_CROSSED = 5000
"""The most effects that are solved for at once. Memory grows with their square."""
_FEW_UNKNOWNS = 250
_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class Order:
    unknowns: np.ndarray
    """In the order of their elimination."""
    absorbed: list[int]
    """The size of each term that is absorbed."""
    parts: list[slice]
    shared: slice
    """These two count from the first unknown that isn't absorbed."""


def find_order(pattern: sparse.csr_array, terms: Sequence[np.ndarray], shared: Sequence[int]) -> Order:
    """`pattern` is positive where two unknowns meet. `terms` have their unknowns, and those `shared` link the parts."""
    left = np.arange(pattern.shape[0])
    absorbed: list[np.ndarray] = []
    for number in np.argsort([-len(term) for term in terms], kind="stable"):
        own = np.isin(left, terms[number])
        if len(left) <= _FEW_UNKNOWNS or own.all():
            break
        if number in shared and own.mean() < 0.5:
            continue  # absorbing it would merge the parts
        if pattern[own][:, own].nnz > own.sum():
            break
        links = pattern[own][:, ~own]
        pattern = pattern[~own][:, ~own] + _products(links)
        absorbed.append(left[own])
        left = left[~own]

    in_parts = ~np.isin(left, np.concatenate([terms[number] for number in shared]))
    count, part_of = connected_components(pattern[in_parts][:, in_parts], directed=False)
    if count < 2 or in_parts.all() or len(left) <= _FEW_UNKNOWNS:
        in_parts[:], part_of = False, part_of[:0]
    sizes, last = np.bincount(part_of), int((~in_parts).sum())
    crossed = int(np.sqrt(sizes @ (sizes + last) + last**2))
    if crossed > MAX_CROSSED:
        raise InputError(
            f"This model has {crossed:,} crossed effects, such as trays that hold several genotypes, and the limit is "
            f"{MAX_CROSSED:,}. Check `block=`, `tray=` and `day=`, or analyse the trial in parts with `within=`."
        )
    unknowns = np.concatenate([*absorbed, left[in_parts][np.argsort(part_of, kind="stable")], left[~in_parts]])
    parts = [slice(start, end) for start, end in pairwise([0, *np.cumsum(sizes)])]
    return Order(unknowns, [len(term) for term in absorbed], parts, slice(int(sizes.sum()), None))


@dataclass(frozen=True, eq=False)
class _Absorbed:
    added: np.ndarray
    roots: np.ndarray
    """Of the pivots."""
    links: sparse.csr_array
    rest: sparse.csr_array
    """The matrix that is left for the later unknowns."""


class Cholesky:
    """Of `matrix` with `added` on its diagonal. Both are already in the `order`.

    Factors `like` these, of the same matrix, lend their first stages as far as the same was added.
    """

    def __init__(
        self, matrix: sparse.csr_array, added: np.ndarray, order: Order, like: "Cholesky | None" = None
    ) -> None:
        self._order = order
        self._absorbed: list[_Absorbed] = []
        for number, size in enumerate(order.absorbed):
            if like and np.array_equal(like._absorbed[number].added, added[:size]):
                stage = like._absorbed[number]
            else:
                stage, like = _absorb(matrix, added[:size]), None
            self._absorbed.append(stage)
            matrix, added = stage.rest, added[size:]

        # Each part's own equations, and its links to the shared unknowns.
        self._blocks: list[tuple[np.ndarray, np.ndarray]] = like._blocks if like else []
        if not like:
            for part in order.parts:
                rows = matrix[part]
                self._blocks.append((rows[:, part].toarray(), rows[:, order.shared].toarray()))
        last = (matrix[order.shared, order.shared] if order.parts else matrix).toarray()
        self._parts: list[tuple[slice, np.ndarray, np.ndarray]] = []
        for part, (own, to_shared) in zip(order.parts, self._blocks, strict=True):
            lower = _lower_factor(own.copy(), added[part])
            links = _solve_lower(lower, to_shared)
            last -= links.T @ links
            self._parts.append((part, lower, links))
        self._last = _lower_factor(last, added[order.shared])

        roots = [stage.roots for stage in self._absorbed] + [np.diag(lower) for _, lower, _ in self._parts]
        self.log_determinant = 2 * float(np.log(np.concatenate([*roots, np.diag(self._last)])).sum())

    def solve(self, right: np.ndarray) -> np.ndarray:
        """For a column of right-hand sides, or several."""
        rest, halfway = right.reshape(len(right), -1), []
        for stage in self._absorbed:
            size = len(stage.roots)
            halfway.append(rest[:size] / stage.roots[:, None])
            rest = rest[size:] - stage.links.T @ halfway[-1]
        found, shared = self._forward(rest), self._order.shared

        found[shared] = _solve_lower(self._last, found[shared], transposed=True)
        for part, lower, links in self._parts:
            found[part] = _solve_lower(lower, found[part] - links @ found[shared], transposed=True)
        for stage, own in zip(self._absorbed[::-1], halfway[::-1], strict=True):
            found = np.vstack([(own - stage.links @ found) / stage.roots[:, None], found])
        return found.reshape(right.shape)

    def inverse_diagonal(self, unknowns: np.ndarray) -> np.ndarray:
        """Those entries of the inverse's diagonal."""
        count = len(unknowns)
        rest = sparse.csr_array((np.ones(count), (unknowns, np.arange(count))), (len(self._order.unknowns), count))
        found = np.zeros(count)
        for stage in self._absorbed:
            size = len(stage.roots)
            own = sparse.diags_array(1 / stage.roots) @ rest[:size]
            found += own.power(2).sum(axis=0)
            rest = rest[size:] - stage.links.T @ own
        columns, step = rest.tocsc(), max(_CELLS_AT_ONCE // rest.shape[0], 1)
        for start in range(0, count, step):
            some = slice(start, start + step)
            found[some] += np.square(self._forward(columns[:, some].toarray())).sum(axis=0)
        return found

    def _forward(self, right: np.ndarray) -> np.ndarray:
        """Forward substitution through the dense stages."""
        found, shared = right.copy(), self._order.shared
        for part, lower, links in self._parts:
            if found[part].any():
                found[part] = _solve_lower(lower, found[part])
                found[shared] -= links.T @ found[part]
        found[shared] = _solve_lower(self._last, found[shared])
        return found


def _absorb(matrix: sparse.csr_array, added: np.ndarray) -> _Absorbed:
    size = len(added)
    roots = np.sqrt(matrix.diagonal()[:size] + added)
    links = matrix[:size, size:]
    links.data /= np.repeat(roots, np.diff(links.indptr))
    return _Absorbed(added, roots, links, matrix[size:, size:] - _products(links))


def _products(links: sparse.csr_array) -> sparse.csr_array:
    """Of its columns. Dense arithmetic is far quicker once a tenth of the cells are filled."""
    if links.nnz < links.shape[0] * links.shape[1] / 10:
        return links.T.tocsr() @ links
    dense = links.toarray()
    return sparse.csr_array(dense.T @ dense)


def _lower_factor(matrix: np.ndarray, added: np.ndarray) -> np.ndarray:
    """Of the matrix with `added` on its diagonal. The matrix is overwritten."""
    matrix.flat[:: len(matrix) + 1] += added
    return cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)


def _solve_lower(lower: np.ndarray, right: np.ndarray, transposed: bool = False) -> np.ndarray:
    return solve_triangular(lower, right, "T" if transposed else "N", lower=True, check_finite=False)
