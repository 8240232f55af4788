import json
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import QUICK, customers, quick
from scipy import sparse

import autoens
from autoens.core.model import STORABLE
from autoens.recipe import built_in, load_recipe
from autoens.store.kinds import load_built_in_kinds
from autoens.store.migrations import upgraded

KEPT = Path(__file__).parent / "archives"
# These come with plugins, and test_extensions.py keeps a file of them.
NOT_IN_THESE = {"linked-sum", "plugin_column"}


def rewrite(change, source="model.autoens", target="changed.autoens"):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        manifest = json.loads(old.read("manifest.json"))
        change(manifest)
        new.writestr("manifest.json", json.dumps(manifest))
        new.writestr("arrays.bin", old.read("arrays.bin"))
    return target


@pytest.mark.parametrize("path", sorted(KEPT.glob("*.autoens")), ids=lambda path: path.stem)
def test_kept_archives_open_whole_and_predict_the_same(path):
    model, expected = autoens.load(path), np.loadtxt(path.with_suffix(".txt"), ndmin=2)
    rows = sparse.eye(20, 3000, format="csr") if path.stem == "sparse" else pd.read_csv(KEPT / "rows.csv")
    np.testing.assert_allclose(model.output(rows), expected, rtol=1e-4, atol=1e-5)
    assert len(model.leaderboard_) and "<svg" in model.report()


def test_the_kept_archives_hold_every_kind():
    load_built_in_kinds()
    own = [kind for kind, definition in STORABLE.items() if definition.__module__.startswith("autoens.")]
    manifests = " ".join(zipfile.ZipFile(path).read("manifest.json").decode() for path in KEPT.glob("*.autoens"))
    assert {kind for kind in own if f'"kind": "{kind}"' not in manifests} <= NOT_IN_THESE


def test_opening_runs_no_pickle_and_imports_no_training_library(classifier, monkeypatch):
    classifier.save("model.autoens")
    customers()[0].to_csv("rows.csv", index=False)
    code = (
        "import sys, autoens; autoens.load('model.autoens').predict(autoens.read_table('rows.csv'));"
        "print({'sklearn', 'lightgbm', 'xgboost', 'optuna', 'mlflow'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
    monkeypatch.setattr(pickle, "loads", None)
    moved = Path("model.autoens").rename("another name")
    pd.testing.assert_frame_equal(autoens.load(moved).leaderboard_, classifier.leaderboard_)


def test_a_truncated_newer_or_huge_file_is_explained(classifier):
    classifier.save("model.autoens")
    Path("cut.autoens").write_bytes(Path("model.autoens").read_bytes()[:-200])
    with pytest.raises(ValueError, match="truncated"):
        autoens.load("cut.autoens")
    with pytest.raises(ValueError, match="upgrade autoens"):
        autoens.load(rewrite(lambda manifest: manifest.update(format=99)))
    with pytest.raises(ValueError, match="more than the limit"):
        autoens.load(rewrite(lambda manifest: manifest["arrays"].append(["<f8", [10**6, 10**6], 1])))


def test_a_failed_save_leaves_the_earlier_file(classifier, monkeypatch, folder):
    classifier.save("model.autoens")
    earlier = Path("model.autoens").read_bytes()

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(ValueError, match="No space left"):
        classifier.save("model.autoens")
    assert [path.read_bytes() for path in folder.iterdir()] == [earlier]


def mutated(data, rng):
    data = bytearray(data)
    for at in rng.integers(len(data), size=rng.integers(1, 4)):
        data[at : at + rng.integers(3)] = rng.choice([b"", b"0", b"-", b'"', b"[", b"=", b"\n", b"\xff", b"9e99", b"."])
    return bytes(data)


def test_fuzzed_archives_and_recipes_give_only_clear_errors():
    X, signal = customers(100)
    quick().fit(X, signal > 0).save("model.autoens")
    rng, refused = np.random.default_rng(0), 0
    originals = [(autoens.load, Path("model.autoens").read_bytes())] * 5
    originals += [(load_recipe, text.encode()) for text in (QUICK, *built_in().values())]
    for reader, original in originals:
        for _ in range(40):
            Path("fuzzed").write_bytes(mutated(original, rng))
            try:
                reader("fuzzed")
            except autoens.AutoEnsError as error:
                refused += "\n" not in str(error)
    assert refused > 200


def test_an_edited_manifest_is_refused(classifier):
    classifier.save("model.autoens")
    with pytest.raises(ValueError, match="was changed after it was saved"):
        autoens.load(rewrite(lambda manifest: manifest["content"]["fields"].update(summary=None)))


def test_a_model_of_format_2_reads_odd_cells_as_it_learned_them():
    """Its training rows had bounds, years of two digits, times of two parts and levels in any case."""
    rows = pd.read_csv(KEPT / "odd-cells" / "rows.csv", dtype=str)
    with pytest.warns(autoens.AutoEnsWarning, match="could not be read, such as '<0.5'"):
        found = autoens.load(KEPT / "odd-cells" / "model.autoens").predict(rows)
    np.testing.assert_allclose(found, rows["prediction"].astype(float), rtol=1e-5)


def test_a_foreign_estimator_of_format_2_still_gets_zeros_for_a_row_id():
    assert upgraded("ignored_column", {"position": 0, "reason": "a row id", "withheld": False}, 2)["withheld"]
