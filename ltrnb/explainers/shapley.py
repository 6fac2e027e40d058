r"""Shapley values, ``tree_shap`` and ``kernel_shap``, from :doc:`chapter 5 </notebooks/05_shap>`.

The worth :math:`v(S)` of a coalition is the mean score of rows that take the features in :math:`S` from the
document, and the rest from a background row. With :math:`B_j` for the features that come before :math:`j` in an
order of all :math:`M`,

.. math:: \phi_j = \frac{1}{M!} \sum_{\text{orders}} ( v(B_j \cup \{j\}) - v(B_j) )

The values add up to :math:`f(d)` less the base, :math:`v(\emptyset)`. ``tree_shap`` computes them exactly, against
every background row. ``kernel_shap`` estimates them against 100 rows. With ``groups=``, a group of features joins
a coalition as one player.
"""

from functools import cache

import numpy as np

from ltrnb.documents import group_rows
from ltrnb.explainers.coalitions import Coalitions, draw_coalitions
from ltrnb.explainers.explanation import Attributions, Explainer
from ltrnb.inputs import Background, Scored
from ltrnb.rankers.binding import Context

N_REFERENCES = 100


def tree_shap(context: Context, n_samples: int, seed: int, player_of: np.ndarray | None = None) -> Explainer:
    """Set TreeSHAP up. With groups, feature ``j`` belongs to the player ``player_of[j]``."""
    probes, references = context.ranker.probes, context.background.X
    if player_of is None:
        player_of = np.arange(references.shape[1])
    exact = probes.exact_shapley(references, player_of)
    if context.long_run:
        exact = exact.tabulated()
    return lambda batch: Attributions(exact.values(batch.X), base=exact.base)


def kernel_shap(
    context: Context,
    n_samples: int,
    seed: int,
    player_of: np.ndarray | None = None,
    n_references: int = N_REFERENCES,
) -> Explainer:
    """Set KernelSHAP up. All documents share one sample of references and one of coalitions."""
    probes = context.ranker.probes
    references = Background(context.background.sample(n_references, seed))
    base = probes.scores(references.X).mean()
    owner = np.arange(references.X.shape[1]) if player_of is None else player_of

    def can_vary(X: np.ndarray) -> np.ndarray:
        """(rows, players): where a row differs from some reference."""
        varying = np.zeros((len(X), owner.max() + 1), bool)
        rows, features = np.nonzero(~references.inert(X))
        varying[rows, owner[features]] = True
        return varying

    usual = can_vary(references.X[:1])[0]  # the players on which the references differ among themselves

    @cache
    def coalitions_of(everyone: bool) -> Coalitions:
        return draw_coalitions(usual | everyone, n_samples, seed)

    def explain(batch: Scored) -> Attributions:
        varying = can_vary(batch.X)
        values = np.zeros(varying.shape)
        # A document that differs where all the references agree needs coalitions of those features too.
        unusual = (varying != usual).any(axis=1)
        for rows in group_rows(unusual):
            coalitions = coalitions_of(bool(unusual[rows[0]]))
            gains = probes.coalition_values(batch.X[rows], references.X, coalitions.inside[:, owner]) - base
            totals = batch.scores[rows] - base
            for same in group_rows(np.array([players.tobytes() for players in varying[rows]], object)):
                values[rows[same]] = coalitions.shapley(gains[same], totals[same], varying[rows[same[0]]])
        return Attributions(values, base=base)

    return explain


def shapley(context: Context, n_samples: int, seed: int, n_references: int = N_REFERENCES) -> Explainer:
    """TreeSHAP if the ranker is a sum of trees, and otherwise KernelSHAP against ``n_references`` rows."""
    if context.ranker.probes.exact:
        return tree_shap(context, n_samples, seed)
    return kernel_shap(context, n_samples, seed, n_references=n_references)
