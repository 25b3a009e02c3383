"""What a scaler or a `tables.preparation` has learned, as plain arrays that any scikit-learn can use."""

from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from nnlab.tables import preparation

SCALER = ["with_mean", "with_std", "mean_", "var_", "scale_", "n_samples_seen_"]
SCALER += ["n_features_in_", "feature_names_in_"]


def what_was_learned(part: Any, name: str) -> tuple[str, dict[str, Any]] | None:
    """The kind of `part` and its numbers, or None if it is of neither kind."""
    if type(part) is not StandardScaler and not _is_preparation(part):
        return None
    if not hasattr(part[-1] if isinstance(part, Pipeline) else part, "n_features_in_"):
        raise ValueError(f"{name} has not been fitted, so it has nothing to save. Call its fit first.")
    return (
        ("scaler", of_scaler(part)) if type(part) is StandardScaler else ("preparation", of_preparation(part))
    )


def _is_preparation(part: Any) -> bool:
    """Whether it is as `tables.preparation` made it, since only that can be made again."""
    chosen = getattr(part[0], "kw_args", None) if type(part) is Pipeline else None
    if not chosen or set(chosen) != {"numbers", "words"}:
        return False
    ours, theirs = ({k: repr(v) for k, v in p.get_params().items()} for p in (preparation(**chosen), part))
    return ours == theirs


def of_scaler(scaler: Any) -> dict[str, Any]:
    return {name: getattr(scaler, name) for name in SCALER if hasattr(scaler, name)}


def of_preparation(prepare: Any) -> dict[str, Any]:
    (_, pick), (_, encode) = prepare.steps
    (_, fill_and_scale, _), (_, one_hot, _), *_ = encode.transformers_
    learned: dict[str, Any] = {name: list(columns) for name, columns in pick.kw_args.items()}
    if learned["numbers"]:
        (_, imputer), (_, scaler) = fill_and_scale.steps
        learned |= {"medians": imputer.statistics_, "scaler": of_scaler(scaler)}
    if learned["words"]:
        learned |= {"categories": one_hot.categories_, "rare": one_hot.infrequent_categories_}
    return learned


def restored(kind: str, learned: dict[str, Any]) -> Any:
    if kind == "scaler":
        return _with(StandardScaler(), learned)
    # Fit a new one on a made-up table that has the same medians, and the same common and rare words.
    columns = {
        name: [median] for name, median in zip(learned["numbers"], learned.get("medians", []), strict=True)
    }
    for index, name in enumerate(learned["words"]):
        words, rare = learned["categories"][index], learned["rare"][index]
        common = list(words) if rare is None else sorted(set(words) - set(rare))
        columns[name] = [*common, *words]
    rows = max(map(len, columns.values()))
    table = pd.DataFrame({name: cells + cells[:1] * (rows - len(cells)) for name, cells in columns.items()})
    prepare = preparation(learned["numbers"], learned["words"]).fit(table)
    if learned["numbers"]:
        _with(prepare[-1].transformers_[0][1][-1], learned["scaler"])
    return prepare


def _with(scaler: StandardScaler, learned: dict[str, Any]) -> StandardScaler:
    vars(scaler).update({name: learned[name] for name in SCALER if name in learned})
    return scaler
