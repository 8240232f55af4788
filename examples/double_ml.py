"""A treatment's effect, estimated by DoubleML with Super Learners as its nuisance models."""

import doubleml
import numpy as np
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer
from sklearn.tree import DecisionTreeRegressor

import autoens

EFFECT = 0.5

# The first column raises both the chance of treatment and the outcome, along a curve.
rng = np.random.default_rng(0)
X = rng.uniform(-2, 2, size=(2000, 5))
treated = rng.random(len(X)) < 1 / (1 + np.exp(1.3 - X[:, 0] ** 2))
outcome = EFFECT * treated + X[:, 0] ** 2 + np.sin(X[:, 1]) + rng.normal(size=len(X))

outcome_model = autoens.SuperLearnerRegressor(
    [
        ("line", LinearRegression()),
        ("splines", make_pipeline(SplineTransformer(), LinearRegression())),
        ("tree", DecisionTreeRegressor(min_samples_leaf=30)),
    ],
    cv=5,
)
treatment_model = autoens.SuperLearnerClassifier(
    [
        ("line", LogisticRegression()),
        ("splines", make_pipeline(SplineTransformer(), LogisticRegression())),
        ("neighbours", KNeighborsClassifier(40)),
    ],
    method="cc_nloglik",
    cv=5,
)

np.random.seed(0)  # DoubleML draws its folds from NumPy's global generator
data = doubleml.DoubleMLData.from_arrays(X, outcome, treated.astype(int))
estimate = doubleml.DoubleMLPLR(data, ml_l=outcome_model, ml_m=treatment_model).fit()

naive = outcome[treated].mean() - outcome[~treated].mean()
low, high = estimate.confint().iloc[0]
print(
    f"True effect {EFFECT}. Difference of means {naive:.2f}. DoubleML {estimate.coef[0]:.2f} ({low:.2f} to {high:.2f})."
)
