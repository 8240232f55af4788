"""Recipes: validated TOML that gives an ensemble's learners, plan and combiner."""

import math
import tomllib
from contextlib import suppress
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import tomli_w
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from autoens.core.errors import AutoEnsError, unknown
from autoens.scoring.metrics import METRICS
from autoens.table.target import SECOND_CLASS

PACKAGE = "autoens_recipes"
RETRAINS = "The final ensemble of the run"
EARLIER_DEFAULTS: dict[str, dict[str, Any]] = {  # by learner, in recipes of format 1
    "linear": {"bounded": True},
    "engineered": {"words_share": math.inf},
    "catboost": {"words_share": math.inf},
}
Count = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True)


class LearnerSpec(Spec):
    name: str
    params: dict[str, Any] = {}
    # These pin down one candidate of an earlier run; see `autoens.engine.fit.Candidate`.
    seed: Count | None = None
    effort: Positive | None = None
    rows: Annotated[int, Field(gt=0)] | None = None
    repeat: Count = 0
    stops: list[Count] = []
    exact: list[str] | None = None  # the `params` that a learner may not adapt; see `Recipe.exact_params`


class PlanSpec(Spec):
    folds: Count | Literal["auto", "advised"] = "auto"  # 0 validates nothing
    holdout: Annotated[float, Field(gt=0, lt=1)] | None = None
    refit: bool | None = None
    subsets: Annotated[int, Field(gt=0)] | Literal["tree"] | None = None
    mode: Literal["crossprod", "divisor"] = "crossprod"  # every learner on every subset, or one on each
    first_period: Annotated[float, Field(gt=0, lt=1)] | None = None  # with a time order, the rows only learned from
    keep_wild: bool = False  # learn also from the few rows whose target is absurdly far from the others
    plain_text: bool = False  # no pieces of words, no topics, and no column that is both a category and text
    subsample: Annotated[float, Field(gt=0, lt=1)] | None = None  # of each subset, for SAVGM


class SearchSpec(Spec):
    trials: Annotated[int, Field(gt=0)] | None = None
    portfolio: bool = True
    tune: bool = True
    discover: bool = False  # also search the learners of other installed packages


class CombinerSpec(Spec):
    model_config = ConfigDict(extra="allow")
    method: str = "pool"

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


Learners = list[Annotated[LearnerSpec, BeforeValidator(lambda item: {"name": item} if isinstance(item, str) else item)]]


class DistilSpec(Spec):
    learners: Learners


class Recipe(Spec):
    format: Literal[2] | None = None  # written by a run in the recipe that retrains it; see `_upgraded`
    description: str = ""
    budget: Positive | None = None  # from here to `seed`, they apply unless the caller gives their own
    metric: str | None = None
    objective: str | None = None
    objective_params: dict[str, Any] = {}
    positive: str | None = None
    seed: Count | None = None
    learners: Annotated[Learners, Field(min_length=1)]
    plan: PlanSpec = Field(default_factory=PlanSpec)
    search: SearchSpec | None = None
    combiner: CombinerSpec = Field(default_factory=CombinerSpec)
    distil: DistilSpec | None = None

    def exact_params(self, learner: LearnerSpec) -> tuple[str, ...]:
        """By default all that the entry sets, unless it repeats a candidate of a search, which could adapt them."""
        repeats = learner.seed is not None and self.budget == math.inf  # as in the recipes that retrain a model
        return tuple((() if repeats else learner.params) if learner.exact is None else learner.exact)

    def to_toml(self) -> str:
        return tomli_w.dumps(_writable(self.model_dump(exclude_unset=True, exclude_none=True)))


def _writable(value: Any) -> Any:
    """Objects given from Python, such as a metalearner, appear by name."""
    if isinstance(value, dict):
        return {str(key): _writable(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple) or hasattr(value, "tolist"):
        plain = value.tolist() if hasattr(value, "tolist") else value
        return [_writable(item) for item in plain] if isinstance(plain, list | tuple) else plain
    return value if isinstance(value, str | int | float) else getattr(value, "__name__", type(value).__name__)


def built_in() -> dict[str, str]:
    """The text of each built-in recipe, by name."""
    entries = sorted((entry for entry in files(PACKAGE).iterdir() if entry.name.endswith(".toml")), key=str)
    return {entry.name.removesuffix(".toml"): entry.read_text("utf-8") for entry in entries}


def recipe_text(source: str | PathLike[str]) -> str:
    """From a built-in recipe's name or a file's path."""
    known, path = built_in(), Path(source)
    if (name := str(source).strip().lower().replace("_", "-")) in known:
        return known[name]
    if not path.is_file():
        raise AutoEnsError(f"no recipe file {path}") if path.suffix else unknown("recipe", str(source), known)
    try:
        return path.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise AutoEnsError(f"cannot read the recipe {path} as UTF-8 text: {error}") from error


def _upgraded(fields: dict[str, Any]) -> dict[str, Any]:
    """A recipe that retrains a model of the first release pins the defaults of that time, so as to give that model."""
    if "format" in fields or not str(fields.get("description")).startswith(RETRAINS):
        return fields
    with suppress(AttributeError, KeyError, TypeError):  # it was edited, and validation will name the mistake
        for entry in fields["learners"]:
            entry["params"] = {
                "fold_codes": False,
                **EARLIER_DEFAULTS.get(entry["name"], {}),
                **entry.get("params", {}),
            }
        if fields["combiner"].get("method", "pool") == "pool":
            fields["combiner"] = {"evenness": 0.0} | fields["combiner"]
        fields["plan"] = {"keep_wild": True, "plain_text": True, "first_period": 0.3} | fields.get("plan", {})
    of_one_class = getattr(METRICS.get(str(fields.get("metric"))), "of_one_class", False)
    return {"format": 2} | ({"positive": SECOND_CLASS} if of_one_class else {}) | fields


def load_recipe(source: Recipe | str | PathLike[str]) -> Recipe:
    if isinstance(source, Recipe):
        return source
    try:
        return Recipe.model_validate(_upgraded(tomllib.loads(recipe_text(source))))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise AutoEnsError(f"recipe {source} is not valid TOML: {error}") from error
    except ValidationError as error:
        raise AutoEnsError(f"recipe {source}: {_explain(error, Recipe)}") from error


def validated[Kind: Spec](table: type[Kind], fields: dict[str, Any]) -> Kind:
    """A recipe, or a table of one, that was given from Python."""
    try:
        return table.model_validate(fields)
    except ValidationError as error:
        raise AutoEnsError(_explain(error, table)) from error


def _explain(error: ValidationError, table: Any) -> str:
    """The first mistake, by its field. A misspelt field comes first, because it also causes a missing one."""
    problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    path: list[str] = []
    for step in problems[0]["loc"]:
        if isinstance(step, int):
            path[-1] += f"[{step + 1}]"
        elif table and step in table.model_fields:
            path.append(step)
            table = _table_in(table.model_fields[step].annotation)
        elif table and problems[0]["type"] == "extra_forbidden":
            return f"{'.'.join(path) or 'top level'}: {unknown('field', step, table.model_fields)}"
    here = [problem["msg"] for problem in problems if problem["loc"][:-1] == problems[0]["loc"][:-1]]
    alternatives = here if str(problems[0]["loc"][-1]) not in path[-1] and not table else here[:1]
    return f"{'.'.join(path)}: {', or '.join(message[0].lower() + message[1:] for message in alternatives)}"


def _table_in(annotation: Any) -> Any:
    if isinstance(annotation, type) and issubclass(annotation, Spec):
        return annotation
    return next(filter(None, map(_table_in, get_args(annotation))), None)
