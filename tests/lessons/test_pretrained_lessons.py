"""What lessons 24 and 25 leave in `model`, and how lesson 24 reads pictures as people really have them."""

import os
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

from nnlab import pretrained
from nnlab.commands import notebooks
from nnlab.commands.kernel import Kernel
from nnlab.commands.running import error_in

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"

AFTER_24 = """
assert classes == ["blue", "red"] and on_features == 1
picture = Image.new("RGB", (640, 480), "crimson")
assert classes[classifier.predict(as_input(square(picture))[None]).argmax()] == "red"
draw_guesses(square(picture))
assert all(np.array_equal(model.get_weights()[name], array) for name, array in resnet().get_weights().items())
assert {array.dtype.name for array in model.get_weights().values()} == {"float32"}
assert class_name(model.predict(x)[0].argmax()) == "palace"
odd_size = np.random.default_rng(0).normal(size=(3, 45, 70, 3)).astype(np.float32)
theirs = tf_resnet(odd_size).numpy()
assert np.abs(model.predict(odd_size) - theirs).max() < 1e-4 * np.abs(theirs).max()

body = nnlab.Sequential(resnet().layers[:-1])
body.trainable, before = False, body.get_weights()
tuned = nnlab.Sequential([body, nnlab.Dense(512, 3, rng=0)])
loss = nnlab.CategoricalCrossEntropy(from_logits=True)
nnlab.fit(tuned, odd_size, [0, 1, 2], loss=loss, optimizer=nnlab.Adam(0.01), epochs=30)
np.testing.assert_equal(body.get_weights(), before)
assert len(before) == 100 and nnlab.accuracy(tuned.predict(odd_size), [0, 1, 2]) == 1
"""
AFTER_25 = """
import pytest
assert {array.dtype.name for array in model.params.values()} == {"float32"}
assert write("The capital of France is", np.argmax, 7).endswith("is the capital of the French Republic.")
batch = np.random.default_rng(0).integers(50257, size=(2, 23))
theirs = np.concatenate([tf_gpt(row) for row in batch])
assert np.abs(model.predict(batch) - theirs).max() < 1e-4 * np.abs(theirs).max()
assert tokenizer.decode(encode("<|endoftext|> 川")) == "<|endoftext|> 川"
for text in ["", "word " * 2000]:
    with pytest.raises(ValueError, match="from 1 to 1,024 tokens"):
        write(text, np.argmax, 1)

def attention(queries, keys, values, mask):  # the root of the depth is missing
    return nnlab.Softmax()(np.where(mask, queries @ keys.T, -np.inf)) @ values

nnlab.compare(gpt(OwnAttention).predict([tokens]), logits, tolerance=1e-4, expect="differ")

before = embedding.W[0].copy()
loss = nnlab.CategoricalCrossEntropy(from_logits=True)
nnlab.fit(model, [tokens[:-1]], [tokens[1:]], loss=loss, optimizer=nnlab.SGD(0.01), epochs=1)
assert sum(array.size for array in model.params.values()) == 81_912_576
assert np.array_equal(last_layer.W.T, embedding.W) and not np.array_equal(embedding.W[0], before)
"""


def sources(lesson):
    return [cell.source for cell in notebooks.code_cells(notebooks.read(NOTEBOOKS / lesson)).values()]


def run_with(name, cells):
    try:
        pretrained.fetch(name)
    except pretrained.Offline:
        if os.environ.get("NNLAB_REQUIRE_NETWORK") == "1":
            raise
        pytest.skip("this lesson needs the network")
    with Kernel(NOTEBOOKS, timeout=900) as kernel:
        for source in cells:
            error = error_in(kernel.run(source))
            assert not error, "\n".join(error.traceback)


@pytest.fixture
def folder(tmp_path):
    for colour in ["red", "blue"]:
        (tmp_path / colour).mkdir()
        for number, suffix in enumerate(["JPG", "png", "webp"]):
            Image.new("RGB", (300 + 90 * number, 400), colour).save(tmp_path / colour / f"{number}.{suffix}")
    return tmp_path


@pytest.fixture(scope="module")
def lesson():
    """Lesson 24's functions for reading pictures, which need no weights."""
    names = {"np": np}
    for source in sources("24_resnet.ipynb"):
        if "def square(" in source or "def read_pictures(" in source:
            exec(source, names)
    return names


def test_lesson_24_learns_a_folder_and_leaves_resnet_unspoiled(folder):
    own = f"pictures_folder = {str(folder)!r}"
    cells = [source.replace("pictures_folder = None", own) for source in sources("24_resnet.ipynb")]
    run_with("resnet-18", [*cells, AFTER_24])


def test_lesson_25_leaves_distilgpt2_unspoiled():
    run_with("distilgpt2", [*sources("25_language_model.ipynb"), AFTER_25])


def test_a_picture_reads_the_same_however_it_was_stored(lesson, folder):
    grey = np.full((224, 224), 255, np.uint8)
    grey[:64, :96], grey[160:, :32] = 0, 100
    upright, exif = Image.fromarray(grey), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    transparent = np.stack([grey * (grey < 255)] * 3 + [np.uint8(255) * (grey < 255)], axis=-1)
    (home := folder / "same").mkdir()
    upright.save(home / "grey.png")
    upright.convert("P").save(home / "palette.gif")
    upright.convert("CMYK").save(home / "for print.jpg", quality=95)
    upright.convert("RGB").rotate(90).save(home / "phone.jpeg", exif=exif, quality=95)
    Image.fromarray(transparent).save(home / "transparent.png")
    Image.fromarray(np.uint16(grey) * 257).save(home / "sixteen bits.png")

    pictures = lesson["read_pictures"](folder)["same"]
    assert len(pictures) == 6
    for picture in pictures:
        np.testing.assert_allclose(np.asarray(picture, float), np.stack([grey] * 3, axis=-1), atol=3)


def test_hidden_files_are_passed_over_and_unreadable_ones_are_named(lesson, folder, capsys):
    (folder / ".ipynb_checkpoints").mkdir()
    for stray in [".DS_Store", "notes.txt", "red/.DS_Store", "red/._0.JPG", ".ipynb_checkpoints/a.png"]:
        (folder / stray).write_bytes(b"\0")
    (folder / "red/new.heic").write_bytes(b"\0")
    (folder / "red/cut short.jpg").write_bytes((folder / "red/0.JPG").read_bytes()[:900])
    found = lesson["read_pictures"](folder)
    assert {name: len(pictures) for name, pictures in found.items()} == {"blue": 3, "red": 3}
    left_out = [Path(line.partition(": ")[2]).name for line in capsys.readouterr().out.splitlines()]
    assert left_out == ["cut short.jpg", "new.heic"]


@pytest.mark.parametrize("inside", ["", "red", "no such folder"])
def test_a_folder_that_cannot_be_trained_on_says_what_it_needs(lesson, folder, inside):
    (folder / "blue/1.png").unlink()
    with pytest.raises(ValueError, match="needs 2 or more subfolders, each with 3 or more pictures"):
        lesson["read_pictures"](folder / inside)
