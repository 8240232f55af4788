"""What learners get from free text and from categories of several words."""

import pickle

import numpy as np
import pandas as pd
import pytest
from samples import QUICK, quick
from sklearn.feature_extraction.text import TfidfVectorizer

import autoens
from autoens.table.encoding.pieces import Pieces, pieces_of
from autoens.table.plain_text import with_plain_text
from autoens.table.prepare import prepare

RANKS = {"junior": 0, "senior": 2, "chief": 5, "deputy": 1, "acting": -1, "lead": 3}
TRADES = ["clerk", "nurse", "pilot", "baker", "smith", "miner", "judge", "guard", "tutor", "coach", "agent", "mason"]
OFFICES = ["north", "south", "east", "west", "port", "hill", "lake"]


def staff(rows, seed=0):
    rng = np.random.default_rng(seed)
    rank, trade, office = (rng.choice(words, rows) for words in (list(RANKS), TRADES, OFFICES))
    titles = [" ".join(words) for words in zip(rank, trade, office, strict=True)]
    X = pd.DataFrame({"title": titles, "age": rng.integers(20, 23, rows)})
    return X, np.array([RANKS[one] for one in rank]) + rng.normal(size=rows) / 4


def test_pieces_are_weighted_as_scikit_learn_weights_them():
    texts = sorted({*staff(200)[0].title, "chief chief chef!", "a"})
    pieces = Pieces.learn(texts)
    words = TfidfVectorizer(
        analyzer=lambda text: [piece for word in text.split() for piece in pieces_of(word)],
        vocabulary=pieces.pieces,
        sublinear_tf=True,
    )
    np.testing.assert_allclose(pieces.encode(texts).toarray(), words.fit_transform(texts).toarray(), atol=1e-6)


@pytest.mark.filterwarnings("ignore::autoens.AutoEnsWarning")
@pytest.mark.parametrize("learner", ["linear", "kernel", "lightgbm"])
def test_an_unseen_and_misspelt_title_is_predicted_from_its_words(learner):
    X, y = staff(1500)
    model = quick(autoens.AutoEnsRegressor, f'learners = ["{learner}"]\n[plan]\nholdout = 0.2').fit(X, y)
    assert model.predictor_.schema.kinds["title"] == "category"
    chief, junior = model.predict(pd.DataFrame({"title": ["chief clerkk north", "junior clerkk north"], "age": 21}))
    assert chief - junior > 2.5


@pytest.mark.filterwarnings("ignore::autoens.AutoEnsWarning")
def test_a_known_word_among_unknown_ones_keeps_its_own_effect():
    model = quick(autoens.AutoEnsRegressor, 'learners = ["linear"]').fit(*staff(1500))
    assert model.predict(pd.DataFrame({"title": ["chief xqzzy wvvwv"], "age": 21})) == pytest.approx(5, abs=1)


def test_a_row_is_encoded_alike_in_any_batch():
    X, y = staff(600)
    schema = prepare(X, y).schema
    whole = schema.encode(X)
    for at in (0, 7, 599):
        alone = schema.encode(X.iloc[[at]])
        np.testing.assert_array_equal(alone.values[0], whole.values[at])
        np.testing.assert_array_equal(alone.words.toarray()[0], whole.words[at].toarray()[0])


def test_plain_text_is_what_the_plain_schema_encodes():
    X, y = staff(1500)
    X["note"] = X.title + " " + staff(1500, seed=1)[0].title
    X["unit"] = "office of the " + X.title.str.split().str[:2].str.join(" ") + np.resize([" a", " b"], 1500)
    plain = with_plain_text(table := prepare(X, y))
    assert table.schema.kinds == {"title": "category", "age": "number", "note": "text", "unit": "text"}
    assert len(table.schema.extras) == 2 and not plain.schema.extras
    encoded = plain.schema.encode(X)
    np.testing.assert_array_equal(encoded.values, plain.task.rows.values)
    assert (encoded.words != plain.task.rows.words).nnz == 0


def test_natural_repeats_of_titles_are_not_taken_for_copies():
    model = quick(autoens.AutoEnsRegressor, QUICK).fit(*staff(3000))
    assert not [note for note in model.notes_ if "copies" in note]


def test_evidence_finds_the_few_words_that_matter():
    rng = np.random.default_rng(0)
    vocabulary = np.array(["".join(rng.choice(list("abcdefghijklmnop"), 6)) for _ in range(400)])
    chosen = rng.integers(400, size=(1500, 30))
    X, y = pd.DataFrame({"note": [*map(" ".join, vocabulary[chosen])]}), (chosen < 8).any(axis=1)
    text = 'learners = [{ name = "linear", params = { evidence = %s } }]\n[plan]\nholdout = 0.3'
    plain, weighted = (1 - quick(text=text % power).fit(X, y).cv_score_ for power in (0.0, 0.5))
    assert weighted < 0.5 * plain


@pytest.fixture(scope="module")
def sentence_model():
    hub = pytest.importorskip("huggingface_hub")
    try:
        return hub.snapshot_download("Xenova/all-MiniLM-L6-v2", allow_patterns=["onnx/model.onnx", "tokenizer.json"])
    except OSError as error:
        pytest.skip(f"the sentence model cannot be downloaded: {error}")


@pytest.mark.filterwarnings("ignore::autoens.AutoEnsWarning")
def test_a_sentence_model_knows_words_that_training_never_saw(sentence_model):
    animals, tools = "dog cat horse cow sheep goat pig fox", "hammer saw drill wrench knife shovel axe chisel"
    frames = ["I saw a {} today", "the {} is here", "we bought a {}", "look at that {}", "my old {}"]
    X = pd.DataFrame({"note": [frame.format(word) for word in f"{animals} {tools}".split() for frame in frames]})
    text = 'learners = [{ name = "linear", params = { bounded = true } }]\n[plan]\nfolds = 3'
    model = quick(text=text, column_kinds={"note": f"sentence:{sentence_model}"}).fit(
        X, ["animal"] * 40 + ["tool"] * 40
    )
    new = pd.DataFrame({"note": ["a rabbit", "a screwdriver", "the lion", "some pliers", None]})
    assert model.predict(new)[:4].tolist() == ["animal", "tool"] * 2
    model.save("model.autoens")
    for copy in (autoens.load("model.autoens"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict_proba(new[1:2]), model.predict_proba(new)[1:2])


def test_a_sentence_model_that_is_not_there_is_named(folder):
    pytest.importorskip("onnxruntime")
    with pytest.raises(ValueError, match=r"cannot get onnx/model\.onnx .*absent"):
        quick(column_kinds={"title": f"sentence:{folder / 'absent'}"}).fit(staff(50)[0], [0, 1] * 25)
