"""The pickles that lessons 19 and 20 wrote in nnlab 0.2.0, whichever scikit-learn wrote them."""

import pickle
from pathlib import Path
from typing import Any

from nnlab.saving.container import save


def upgrade(old: str | Path, new: str | Path) -> None:
    """Write the parts of the pickle `old` to `new`, for `nnlab.load`. A pickle can run any code."""
    from nnlab.saving.preparation import of_preparation, of_scaler, restored

    with Path(old).expanduser().open("rb") as file:
        parts = _Unpickler(file).load()
    for name, part in parts.items():
        if isinstance(part, _Attributes) and type(part).__name__ == "Pipeline":
            parts[name] = restored("preparation", of_preparation(part))
        elif isinstance(part, _Attributes) and type(part).__name__ == "StandardScaler":
            parts[name] = restored("scaler", of_scaler(part))
    save(new, **parts)


class _Attributes:
    """Stands in for a class of scikit-learn's, which may have changed or gone since."""

    @property
    def infrequent_categories_(self) -> list[Any]:
        pairs = zip(vars(self)["categories_"], vars(self)["_infrequent_indices"], strict=True)
        return [None if rare is None else words[rare] for words, rare in pairs]


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("sklearn."):
            return type(name, (_Attributes,), {})
        return super().find_class(module, name)
