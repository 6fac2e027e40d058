"""A fit in words."""

from typing import TYPE_CHECKING

from ltrnb.sem.indices import ALPHA

if TYPE_CHECKING:
    from ltrnb.sem.fitting import Fit


def verdict(fit: "Fit") -> str:
    m = fit.measures
    if not fit.admissible:
        return fit.reason
    if not m["df"]:
        return "The model has no degrees of freedom, so its fit cannot be tested."
    p = "p < 0.001" if m["pvalue"] < 0.001 else f"p = {m['pvalue']:.3f}"
    return (
        f"The χ² test {'rejects' if m['pvalue'] < ALPHA else 'does not reject'} the model "
        f"(χ² = {m['chisq']:.1f}, df = {m['df']:.0f}, {p}; RMSEA = {m['rmsea']:.3f})."
    )


def reading(fit: "Fit") -> str:
    if not fit.admissible:
        return f"{fit.reason} Its estimates cannot be interpreted."

    def more(variable: str, positive: bool) -> str:
        if variable == "rank":
            return "a worse position (a larger rank)" if positive else "a better position (a lower rank)"
        return f"{'higher' if positive else 'lower'} {fit.labels[variable]}"

    paths = fit.estimates.query("op != '~~'")
    # A loading that is fixed only to give its factor a unit is tested in standardised form.
    units = (paths["op"] == "=~") & ~paths["free"] & ~paths["lhs"].duplicated()
    significant = (paths["pvalue"] < ALPHA) | (units & (paths["std"].abs() > 1.96 * paths["std_se"]))
    shown = paths[significant].sort_values("std", key=abs, ascending=False)
    text = [verdict(fit)]
    if fit.measures["pvalue"] < ALPHA and len(shown):
        text.append("So what follows describes the model, and may not describe the data.")
    groups: dict[tuple[str, str], list[str]] = {}
    for lhs, op, rhs, std in zip(shown["lhs"], shown["op"], shown["rhs"], shown["std"]):
        if op == "=~":
            key, item = f"{more(lhs, True)} goes with", more(rhs, std > 0)
        else:
            key, item = f"{more(lhs, lhs != 'rank')} goes with", more(rhs, (std > 0) != (lhs == "rank"))
        groups.setdefault((op, key), []).append(f"{item} [{std:+.2f}]")
    first = sorted(groups.items(), key=lambda group: not group[0][1].startswith("a better"))
    if clauses := [f"{key} {', '.join(items)}" for (_, key), items in first]:
        text.append(f"Other causes equal, {'; '.join(clauses)}. The figures are standardised paths.")
    if unsure := int((paths["free"] & ~significant).sum()):
        text.append(f"{'One path' if unsure == 1 else f'{unsure} paths'} cannot be told from zero.")
    if "rank" in fit.r2 and (shown[["lhs", "rhs"]] == "rank").any(axis=None) and 0 <= fit.r2["rank"] < 1:
        text.append(f"The model accounts for {fit.r2['rank']:.0%} of the variance of {fit.labels['rank']}.")
    return " ".join(text)
