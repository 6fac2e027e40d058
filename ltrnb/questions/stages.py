"""Why is it missing? Documents followed through the stages of a search, from each stage's run. See chapter 37."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ltrnb.documents import suggestion
from ltrnb.questions.aggregate import with_interval
from ltrnb.questions.blame import Blame, blame
from ltrnb.questions.one_document import in_words, way_of
from ltrnb.text.formats import query_id
from ltrnb.text.runs import judgement_frame, run_frame

PAIR = ["qid", "doc_id"]


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """What ``trace`` found. ``str()`` of it is a plain summary. All ids are text.

    Attributes
    ----------
    runs : dict
        By stage, a frame of ``qid``, ``doc_id``, ``rank`` (from 1) and ``score``, best first in each list.
    step_of : dict
        By stage, its step, from 1.
    qrels : DataFrame or None
        The ``qid``, ``doc_id`` and ``grade`` of each judgement. Above 0 is relevant.
    k : int
        How many documents of the last step the user sees.
    """

    runs: dict[str, pd.DataFrame]
    step_of: dict[str, int]
    qrels: pd.DataFrame | None
    k: int

    def document(self, qid: Any, doc_id: Any) -> pd.DataFrame:
        """One document's way through the stages.

        Parameters
        ----------
        qid : str or int
            The query's id.
        doc_id : str or int
            The document's id.

        Returns
        -------
        DataFrame
            By stage: its ``step``, and the document's ``rank`` and ``score``, missing where the stage lacks it.
            ``cut`` is the deepest rank that the next step took from this stage, or k at the last step. If the
            document got no further because it lay below the cut, ``missed_by`` is the distance in ranks, and
            ``score_gap`` in score.
        """
        return way_of(str(doc_id), self._lists(qid), self.step_of, self.k)

    def why(self, qid: Any, doc_id: Any) -> str:
        """The same in words: who brought a document, and where it was lost.

        Parameters
        ----------
        qid : str or int
            The query's id.
        doc_id : str or int
            The document's id.

        Returns
        -------
        str
        """
        return in_words(str(doc_id), self.document(qid, doc_id), self.k)

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """Each relevant document's rank in each stage, or NaN: indexed by ``qid`` and ``doc_id``."""
        relevant = self._relevant[PAIR]
        wanted = pa.array(relevant["doc_id"].unique())
        ranks = {}
        for stage, run in self.runs.items():
            is_wanted = pc.is_in(pa.array(run["doc_id"]), wanted)  # pandas' isin loops in Python
            candidates = run[np.asarray(is_wanted)].astype({"qid": relevant["qid"].dtype})
            ranks[stage] = relevant.merge(candidates, how="left", on=PAIR)["rank"].to_numpy(float)
        return pd.DataFrame(ranks, pd.MultiIndex.from_frame(relevant))

    @cached_property
    def lost(self) -> pd.DataFrame:
        """The ``qid``, ``doc_id`` and ``step`` of each relevant document that is not in the last top k.

        The step is the first whose runs all lack the document, or the last if it is there but below rank k.
        """
        absent = self._step_ranks.isna()
        step = absent.idxmax(axis=1).where(absent.any(axis=1), self._last)
        is_shown = self._step_ranks[self._last] <= self.k
        return step[~is_shown].astype(int).rename("step").reset_index()

    @cached_property
    def by_query(self) -> pd.DataFrame:
        """For each judged query, in columns by figure and stage: ``ndcg``, and the ``best`` that any order has."""
        own = {stage: self._ndcg(ranks) for stage, ranks in self.ranks.items()}
        best = {stage: self._best(ranks.notna()) for stage, ranks in self.ranks.items()}
        figures = {"ndcg": pd.DataFrame(own), "best": pd.DataFrame(best)}
        return pd.concat(figures, axis=1, names=["figure", "stage"])

    @cached_property
    def stages(self) -> pd.DataFrame:
        """By stage: its ``step``, the mean ``length`` of its lists and, with judgements, three means over queries.

        ``ndcg`` is the nDCG@k of its own order, and ``best`` that of the best order of its documents. ``change``
        is its nDCG less that of the step before, or of that step's best stage. Each has a 95% interval, such as
        ``ndcg_low`` to ``ndcg_high``.
        """
        lengths = {stage: len(run) / max(len(self._answered), 1) for stage, run in self.runs.items()}
        table = pd.DataFrame({"step": self.step_of, "length": lengths}).rename_axis("stage")
        if self.qrels is None:
            return table
        own = self.by_query["ndcg"]
        change = own * np.nan
        for stage in table.index[table["step"] > 1]:
            before = own[self._stages(self.step_of[stage] - 1)].mean().idxmax()
            change[stage] = own[stage] - own[before]
        figures = {"ndcg": own, "best": self.by_query["best"], "change": change}
        return table.join([with_interval(name, values) for name, values in figures.items()])

    @cached_property
    def steps(self) -> pd.DataFrame:
        """By step: its ``stages``, how many relevant documents are ``lost`` there, and what that costs.

        ``below_k`` counts those of the lost that passed every step, and only lie too low. ``best`` is the nDCG@k of
        the best order of all the step's documents, and ``cost`` is its fall from the step before: the nDCG that no
        reordering can win back. Both have intervals, as in ``stages``.
        """
        held = self._step_ranks.notna()
        best = pd.DataFrame({step: self._best(held[step]) for step in held})
        before = best.shift(axis=1)
        before[1] = self._best(held[1] | True)
        table = pd.DataFrame(index=pd.Index(held.columns, name="step"))
        table["stages"] = [" and ".join(self._stages(step)) for step in table.index]
        table["lost"] = self.lost["step"].value_counts().reindex(table.index, fill_value=0)
        too_low = held.all(axis=1) & (self._step_ranks[self._last] > self.k)
        table["below_k"] = np.where(table.index == self._last, too_low.sum(), 0)
        return table.join([with_interval("best", best), with_interval("cost", before - best)])

    def compare(self, after: "Trace") -> Blame:
        """Which stage got worse, from these runs to later ones?

        Parameters
        ----------
        after : Trace
            The same stages on a later day, with the same judgements and k.

        Returns
        -------
        Blame
        """
        if after.step_of != self.step_of or after.k != self.k:
            raise ValueError(
                f"Both traces need the same stages, steps and k. One has {self.step_of} with k={self.k}, and the "
                f"other {after.step_of} with k={after.k}."
            )
        if not self._relevant.equals(after._relevant):
            raise ValueError("The two traces have different judgements. Give both the same qrels.")
        unanswered = [len(each._queries.difference(each._answered)) for each in (self, after)]
        earlier, later = (each.by_query.reindex_like(self.by_query).fillna(0.0) for each in (self, after))
        for stage, step in self.step_of.items():
            cut = self._lengths(step + 1) if step < self._last else np.inf
            if (self.ranks[stage] > cut).any() or (after.ranks[stage] > cut).any():
                earlier["best_at_cut", stage] = self._best(self.ranks[stage] <= cut)
                later["best_at_cut", stage] = self._best(after.ranks[stage] <= cut)
        return blame(earlier, later, self.step_of, self.k, unanswered)

    def __str__(self) -> str:
        if self.qrels is None:
            way = ", then ".join(" and ".join(self._stages(step)) for step in range(1, self._last + 1))
            return f"{len(self._answered):,} queries go through {way}. There are no judgements."
        n_relevant = len(self._relevant)
        text = f"{n_relevant - len(self.lost):,} of {n_relevant:,} relevant documents reach the top {self.k}."
        counts = {}
        for step, row in self.steps.iterrows():
            fate = (
                f"never retrieved by {row['stages']}"
                if step == 1
                else f"dropped on the way to {row['stages']}"
            )
            counts[fate] = row["lost"] - row["below_k"]
        counts[f"in {row['stages']} but below rank {self.k}"] = row["below_k"]
        fates = [f"{n:,} {fate}" for fate, n in sorted(counts.items(), key=lambda item: -item[1]) if n]
        if fates:
            text += f" The others: {'; '.join(fates)}."
        if self.ranks.isna().all(axis=None):
            text += " Check that the runs and the judgements spell the documents' ids alike."
        if unanswered := len(self._queries.difference(self._answered)):
            text += f" No run has results for {unanswered:,} of the {len(self._queries):,} judged queries."
        return text

    __repr__ = __str__

    @property
    def _last(self) -> int:
        return max(self.step_of.values())

    def _stages(self, step: int) -> list[str]:
        return [stage for stage, own in self.step_of.items() if own == step]

    @cached_property
    def _answered(self) -> pd.Index:
        """The queries that some run has."""
        return pd.Index(
            list(dict.fromkeys(q for run in self.runs.values() for q in run["qid"].cat.categories))
        )

    def _lists(self, qid: Any) -> dict[str, pd.DataFrame]:
        """By stage, one query's ranks and scores, indexed by document."""
        qid = query_id(str(qid))
        if qid not in self._answered and (self.qrels is None or qid not in self._queries):
            raise ValueError(f"No run has the query {qid!r}. {suggestion(qid, list(self._answered))}")
        return {
            stage: run[run["qid"] == qid].set_index("doc_id")[["rank", "score"]]
            for stage, run in self.runs.items()
        }

    @cached_property
    def _relevant(self) -> pd.DataFrame:
        """The relevant judgements, highest grade first in each query."""
        if self.qrels is None:
            raise ValueError("This needs judgements: give trace the qrels.")
        relevant = self.qrels[self.qrels["grade"] > 0]
        return relevant.sort_values(
            ["qid", "grade", "doc_id"], ascending=[True, False, True], ignore_index=True
        )

    @cached_property
    def _queries(self) -> pd.Index:
        """The judged queries."""
        assert self.qrels is not None
        return pd.Index(self.qrels["qid"].unique(), name="qid").sort_values()

    @cached_property
    def _step_ranks(self) -> pd.DataFrame:
        """Each relevant document's best rank in each step."""
        steps = range(1, self._last + 1)
        return pd.DataFrame({step: self.ranks[self._stages(step)].min(axis=1) for step in steps})

    def _lengths(self, step: int) -> np.ndarray:
        """For each relevant document, the length of its query's longest list in a step."""
        lengths = [
            self.runs[stage]["qid"].value_counts().reindex(self._relevant["qid"])
            for stage in self._stages(step)
        ]
        return np.nan_to_num(lengths).max(axis=0)

    def _ndcg(self, ranks: Any) -> pd.Series:
        """Each query's nDCG@k as ``trec_eval`` has it, from the ranks of its relevant documents."""
        qid, grade = self._relevant["qid"], self._relevant["grade"]

        def dcg(ranks: np.ndarray) -> pd.Series:
            return (grade / np.log2(1 + ranks)).where(ranks <= self.k, 0).groupby(qid).sum()

        ideal = qid.groupby(qid).cumcount() + 1
        return (dcg(np.asarray(ranks)) / dcg(ideal.to_numpy())).reindex(self._queries, fill_value=0.0)

    def _best(self, held: pd.Series) -> pd.Series:
        """The nDCG@k of the ``held`` documents in their best order, which is the order that they are listed in."""
        return self._ndcg(held.groupby("qid").cumsum().where(held))


def trace(*steps: Mapping[str, Any], qrels: Any = None, k: int = 10) -> Trace:
    """Follow documents through the stages of a search, from what each stage returned.

    nDCG is ``trec_eval``'s: the gain is the grade, and the ideal order is that of all the judged documents.
    The mean is over all judged queries, and one without results or without a relevant document counts as 0.

    Parameters
    ----------
    *steps : dict
        For each step in order, its runs by the names of their stages. Retrievers that run side by side share a
        step. A run is a file as ``text.read_run`` takes it, a data frame with a query, a document and a score (or
        only a rank), or ``{query: {document: score}}``. It is ordered by falling score.
    qrels : optional
        The judgements: a file, a data frame, or ``{query: {document: grade}}``.
    k : int
        How many documents of the last step the user sees.

    Returns
    -------
    Trace

    Examples
    --------
    >>> import ltrnb
    >>> bm25 = {"q": {"a": 9.1, "b": 7.4, "c": 2.0}}
    >>> reranked = {"q": {"b": 0.8, "a": 0.3}}
    >>> found = ltrnb.trace({"bm25": bm25}, {"reranked": reranked}, qrels={"q": {"b": 1, "c": 1}})
    >>> found
    1 of 2 relevant documents reach the top 10. The others: 1 dropped on the way to reranked.
    >>> found.document("q", "c").loc["bm25", "missed_by"].item()
    1
    """
    if not steps or not all(isinstance(step, Mapping) and step for step in steps):
        raise ValueError('Give each step as its runs by name: trace({"bm25": a, "dense": b}, {"fused": c}).')
    if not isinstance(k, Integral) or k < 1:
        raise ValueError(f"k is a rank, from 1 up, not {k!r}.")
    judgements = None if qrels is None else judgement_frame(qrels)
    if judgements is not None and not (judgements["grade"] > 0).any():
        raise ValueError("No judgement has a grade above 0, so no document is relevant.")
    runs, step_of = {}, {}
    for number, step in enumerate(steps, 1):
        for stage, source in step.items():
            if str(stage) in runs:
                raise ValueError(f"Two stages are called {stage!r}. Give each a name of its own.")
            run = run_frame(source, f"The run {stage!r}")
            if place := run.attrs.pop("contradiction", None):
                warnings.warn(
                    f"{place}: this document is ranked above one with a higher score. As in trec_eval, the scores "
                    "decide. If a rule moved it, or the scores are distances, give the run without its scores.",
                    stacklevel=2,
                )
            runs[str(stage)], step_of[str(stage)] = run, number

    found = Trace(runs, step_of, judgements, int(k))
    if judgements is not None and len(found._answered) and not found._queries.isin(found._answered).any():
        raise ValueError(
            f"No judged query, such as {found._queries[0]!r}, is in the runs, which have ids such as "
            f"{found._answered[0]!r}."
        )
    return found
