"""Time every command and public method on generated tables, and print a Markdown table of seconds.

python benchmarks/timings.py [ROWSxCOLUMNS ...]
"""

import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv

import autoens

SHAPES = ["1000x12", "100000x12", "1000000x12", "1000x200", "100000x200", "1000000x200"]
MOST_TEXT_CELLS = 25_000_000
MOST_EXCEL_CELLS = 250_000
FITTED_ROWS = 5_000
FIXED = (
    'learners = ["linear", { name = "lightgbm", params = { rounds = 30, learning_rate = 0.2 } }]\n[plan]\nfolds = 2\n'
)


def table(rows: int, columns: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((rows, columns - 2), np.float32).round(3)).add_prefix("x")
    frame["shop"] = pd.Categorical.from_codes(rng.integers(30, size=rows), [f"shop {at}" for at in range(30)])
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(900, size=rows), "D")
    return frame.assign(y=frame.x0 * frame.x1 + np.sin(2 * frame.x2) + frame.shop.cat.codes % 3 + rng.normal(size=rows))


def command(*words: str) -> Callable[[], object]:
    return lambda: subprocess.run([sys.executable, "-m", "autoens", *words], check=True, capture_output=True)


def steps(frame: pd.DataFrame) -> Iterator[tuple[str, Callable[[], object]]]:
    X, y = frame.drop(columns="y"), frame.y
    frame.to_parquet("table.parquet")
    yield "read Parquet", lambda: autoens.read_table("table.parquet")
    if frame.size <= MOST_TEXT_CELLS:
        unquoted = pyarrow.csv.WriteOptions(quoting_style="none")
        pyarrow.csv.write_csv(pyarrow.Table.from_pandas(frame.astype({"day": str})), "table.csv", unquoted)
        yield "read CSV", lambda: autoens.read_table("table.csv")
        kinds = {"shop": "string", "day": "string"}
        header = "".join(f"@attribute {name} {kinds.get(name, 'numeric')}\n" for name in frame)
        Path("table.arff").write_text(
            f"@relation t\n{header}@data\n" + Path("table.csv").read_text().partition("\n")[2]
        )
        yield "read ARFF", lambda: autoens.read_table("table.arff")
        yield "`autoens inspect` CSV", command("inspect", "table.csv")
    if frame.size <= MOST_EXCEL_CELLS:
        frame.to_excel("table.xlsx", index=False)
        yield "read Excel", lambda: autoens.read_table("table.xlsx")
    yield "`fit`, fixed recipe", lambda: autoens.AutoEnsRegressor(None, recipe="fixed.toml", tracking=False).fit(X, y)
    if not (saved := Path(f"{X.shape[1]}.autoens")).exists():  # one default model per width, whatever the rows
        sample = table(FITTED_ROWS, X.shape[1])
        autoens.AutoEnsRegressor(6, tracking=False).fit(sample.drop(columns="y"), sample.y).save(saved)
    yield "`load`", lambda: autoens.load(saved)
    model = autoens.load(saved)
    yield "`predict`", lambda: model.predict(X)
    if len(X) <= 100_000:
        yield "`predict_interval`", lambda: model.predict_interval(X)
        yield "`autoens predict`", command("predict", str(saved), "table.parquet", "--out", "out.csv")
        yield "`autoens evaluate`", command("evaluate", str(saved), "table.parquet")
    if len(X) <= 1000:
        yield "`importances_`", lambda: model.importances_
        yield "`save`", lambda: model.save("copy.autoens")
        yield "`autoens report`", command("report", str(saved))
        yield "`autoens --help`", command("--help")
        yield "`autoens plugins`", command("plugins")
        yield "`autoens recipes`", command("recipes")
        yield (
            "import the estimators",
            lambda: subprocess.run([sys.executable, "-c", "from autoens import AutoEnsRegressor"]),
        )


def main() -> None:
    Path("fixed.toml").write_text(FIXED)
    seconds: dict[str, dict[str, str]] = {}
    shapes = sys.argv[1:] or SHAPES
    for shape in shapes:
        for name, step in steps(table(*map(int, shape.split("x")))):
            started = time.perf_counter()
            step()
            seconds.setdefault(name, {})[shape] = f"{time.perf_counter() - started:.2f}"
            print(shape, name, seconds[name][shape], file=sys.stderr)
    print("| |", " | ".join(shapes), "|\n|" + "---|" * (len(shapes) + 1))
    for name, row in seconds.items():
        print("|", name, "|", " | ".join(row.get(shape, "") for shape in shapes), "|")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main()
