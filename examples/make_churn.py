"""Write a generated table of subscribers, with numbers, categories, dates, text and gaps, to churn.csv."""

import numpy as np
import pandas as pd

ROWS = 4000

rng = np.random.default_rng(0)
plan = rng.choice(["monthly", "yearly", "two-year"], ROWS, p=[0.55, 0.3, 0.15])
days = rng.integers(20, 2000, ROWS)
fee = rng.gamma(9, 7, ROWS).round(2)
calls = rng.poisson(1.3, ROWS)
hours = rng.gamma(2, 9, ROWS).round(1)
remarks = ["all is well so far", "asked about the family plan", "the price is too high", "slow connection at night", ""]
remark = rng.choice(remarks, ROWS, p=[0.25, 0.15, 0.12, 0.13, 0.35])

risk = 1.4 * (plan == "monthly") - days / 900 + np.log(fee / (hours + 3)) + 0.15 * calls**2
risk += 1.2 * (remark == remarks[2]) - 2.4

pd.DataFrame(
    {
        "customer_id": [f"C{number:05d}" for number in range(ROWS)],
        "joined": pd.Timestamp("2026-01-01") - pd.to_timedelta(days, "D"),
        "plan": plan,
        "region": rng.choice(["north", "south", "east", "west"], ROWS),
        "monthly_fee": fee,
        "hours_used": np.where(rng.random(ROWS) < 0.05, np.nan, hours),
        "support_calls": calls,
        "last_remark": remark,
        "churned": np.where(risk > rng.logistic(size=ROWS), "yes", "no"),
    }
).to_csv("churn.csv", index=False)
