"""The published files behind lessons 24 and 25. This is the only part of nnlab that uses the network.

The ResNet-18 weights are Microsoft's and the DistilGPT2 weights are Hugging Face's, both under Apache 2.0.
"""

import warnings
from dataclasses import dataclass
from pathlib import Path

WEIGHTS = "model.safetensors"


@dataclass(frozen=True)
class Release:
    """One commit of a repository on huggingface.co."""

    repository: str
    revision: str
    size: int  # of the weights, in bytes
    words: str  # the file that turns the model's numbers into words

    @property
    def files(self) -> tuple[str, str]:
        return WEIGHTS, self.words

    @property
    def by_hand(self) -> str:
        page = f"https://huggingface.co/{self.repository}/tree/{self.revision}"
        return f"copy {' and '.join(self.files)} from {page} into a folder"


RELEASES = {
    "resnet-18": Release(
        "microsoft/resnet-18", "65a5785d9156231087c481e0c7dd33a5ff6f7e3e", 46_812_324, "config.json"
    ),
    "distilgpt2": Release(
        "distilbert/distilgpt2", "2290a62682d06624634c1f46a6ad5be0f47f38aa", 352_824_413, "tokenizer.json"
    ),
}


class Offline(ConnectionError):
    """The files are not on this computer, and could not be downloaded."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback, since no line of code is at fault."""
        return [f"Offline: {self}"]


def fetch(name: str, folder: str | Path | None = None) -> Path:
    """The folder with the files of "resnet-18" or "distilgpt2". The first call downloads them.

    Given a `folder` of your own, it checks that the files are there, and downloads nothing.
    """
    if name not in RELEASES:
        raise ValueError(f"There is no model called {name!r}. There are: {', '.join(RELEASES)}.")
    release = RELEASES[name]
    if folder is not None:
        return _checked(Path(folder).expanduser().absolute(), release)
    return [_cached(file, release) or _downloaded(file, release) for file in release.files][-1].parent


def _checked(folder: Path, release: Release) -> Path:
    if missing := [file for file in release.files if not (folder / file).is_file()]:
        raise FileNotFoundError(
            f"There is no {' or '.join(missing)} in {folder}. Check the folder's name, or {release.by_hand}."
        )
    if (size := (folder / WEIGHTS).stat().st_size) != release.size:
        raise ValueError(
            f"{folder / WEIGHTS} has {size:,} bytes where {release.repository} has {release.size:,}, so it "
            f"is unfinished or belongs to another model. To start again, {release.by_hand}."
        )
    return folder


def _cached(file: str, release: Release) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(release.repository, file, revision=release.revision)
    return Path(path) if isinstance(path, str) else None


def _downloaded(file: str, release: Release) -> Path:
    import huggingface_hub as hub
    from huggingface_hub.errors import HTTPError, LocalEntryNotFoundError

    # The hub's advice on logging in, and on links under Windows, would end up in the lesson's output.
    verbosity = hub.logging.get_verbosity()
    hub.logging.set_verbosity_error()
    try:
        with warnings.catch_warnings(action="ignore"):
            # Ask once first: with no network, the download itself would go on trying for half a minute.
            url = hub.hf_hub_url(release.repository, file, revision=release.revision)
            hub.get_hf_file_metadata(url, token=False)
            return Path(hub.hf_hub_download(release.repository, file, revision=release.revision, token=False))
    except (HTTPError, ConnectionError, LocalEntryNotFoundError) as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise Offline(
            f"{release.repository} ({release.size / 1e6:.0f} MB) is not on this computer yet, and could not "
            f"be downloaded. Connect to the internet and run this again. Or, on another computer, "
            f"{release.by_hand}, bring it here, and give its name as `folder`. The cause was: {cause}"
        ) from None
    finally:
        hub.logging.set_verbosity(verbosity)
