"""Draw error against fitting time, each as a geometric mean over the data sets that every peer has."""

import argparse

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

REFERENCE = ("autogluon-v150", 60)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+")
    parser.add_argument("--out", default="error-against-time.svg")
    args = parser.parse_args()
    rows = pd.concat(map(pd.read_csv, args.results)).query("split == 0 and not system.str.startswith('autoens-')")
    rows = rows.drop_duplicates(["system", "budget", "dataset"], keep="last")
    errors, seconds = (
        rows.pivot(index="dataset", columns=["system", "budget"], values=name) for name in ("error", "fit_s")
    )
    errors = errors.loc[errors["flaml", 60].notna() & errors["h2o", 60].notna()].dropna(axis=1)
    points = pd.DataFrame(
        {
            "error": errors.div(errors[REFERENCE], axis=0).stack([0, 1]),
            "seconds": seconds.loc[errors.index].stack([0, 1]),
        }
    )
    points = np.exp(np.log(points.dropna()).groupby(["system", "budget"]).mean())

    plt.rcParams["svg.fonttype"] = "none"
    figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
    for system, line in points.groupby("system"):
        colour = "#1558b0" if system == "autoens" else "#666666"
        axes.plot(line.seconds, line.error, "o-", color=colour)
        axes.annotate(
            system, (line.seconds.iloc[0], line.error.iloc[0]), (6, 5), textcoords="offset points", color=colour
        )
    axes.axhline(1, color="#cccccc", linewidth=1, zorder=0)
    axes.set(
        xscale="log", xlim=(3, 160), xlabel="seconds to fit", ylabel="error / AutoGluon's at 60 s (lower is better)"
    )
    axes.set_xticks([3, 6, 15, 30, 60], ["3", "6", "15", "30", "60"])
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title(f"{len(errors)} public tables, two cores", loc="left")
    figure.savefig(args.out, metadata={"Date": None} if args.out.endswith(".svg") else None)


if __name__ == "__main__":
    main()
