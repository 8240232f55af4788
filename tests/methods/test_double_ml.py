import runpy
from pathlib import Path


def test_the_example_recovers_the_treatment_effect():
    found = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "double_ml.py"))
    assert found["low"] < found["EFFECT"] < found["high"] < found["low"] + 0.3 < found["naive"]
