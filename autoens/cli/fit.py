"""`autoens fit`."""

import math
import shlex
from argparse import Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from autoens.cli.output import check_writable, figure, print_json, print_table, printable, tell
from autoens.cli.progress import Progress
from autoens.cli.table import as_json, headline, prepare_file, prepare_rows
from autoens.cli.validation import validation_rows
from autoens.core.run import Summary
from autoens.core.wording import counted, scored, whom
from autoens.parts.fitting import refuse, suits
from autoens.parts.planning import InParts
from autoens.parts.source import of_folder
from autoens.pipeline import fitting
from autoens.pipeline.settings import Settings
from autoens.pipeline.sources import InMemory, Source
from autoens.predictor import load
from autoens.recipe import load_recipe
from autoens.registry import registry
from autoens.store.archive import ARCHIVE
from autoens.store.journal import EARLIER_MODEL, identity_in
from autoens.table.prepare import Prepared

DEFAULT_BUDGET = 60.0
SHOWN_MEMBERS = 8
ROOM_FOR_A_MODEL = 2**21


def stem(path: Path) -> str:
    name = path.resolve().name if path.is_dir() else path.name
    return Path(Path(name).stem if path.suffix.lower() in (".gz", ".bz2", ".xz", ".zip", ".zst") else name).stem


def settings_from(arguments: Namespace, recipe_name: str) -> Settings:
    recipe = load_recipe(recipe_name)
    return Settings(
        recipe=recipe,
        recipe_name=Path(recipe_name).stem,
        data_name=stem(arguments.data),
        metric=arguments.metric,
        budget=(recipe.budget or DEFAULT_BUDGET) if arguments.budget is None else arguments.budget,
        stop_early=arguments.budget is None and recipe.budget is None,
        jobs=arguments.jobs,
        cluster=arguments.cluster,
        seed=(recipe.seed or 0) if arguments.seed is None else arguments.seed,
        tracking=not arguments.no_tracking,
    ).with_objective(arguments.objective)


def with_task_of(arguments: Namespace, *settings: Settings) -> Namespace:
    """Fill in what recipes say of the target: its positive class, and by their objective whether it holds numbers."""
    implied = (registry().objective(name).reads for own in settings if (name := own.recipe.objective))
    positive = next(filter(None, [arguments.positive, *(own.recipe.positive for own in settings)]), None)
    return Namespace(**vars(arguments) | {"task": arguments.task or next(implied, None), "positive": positive})


def fit(arguments: Namespace) -> None:
    out = arguments.out or Path(f"{stem(arguments.data)}.autoens")
    settings = settings_from(arguments, arguments.recipe).with_learners(arguments.learners)
    journal = out.with_name(f"{out.name}.partial") if out.is_file() or not out.exists() else None
    settings = replace(settings, journal=journal, listeners=(Progress(),))
    settings = _resumed(settings, out, arguments.trust) if arguments.resume else settings
    check_writable(out, ARCHIVE, [arguments.data, *filter(None, [arguments.valid])], ROOM_FOR_A_MODEL)
    understood, said = dict[str, Any](), set[str]()

    def announce(prepared: Prepared) -> None:
        for line in (headline(prepared), *prepared.ledger.notes()):
            tell(line)
        understood.update(as_json(prepared))
        said.update(prepared.ledger.notes())

    result = fitting.fit(_source(with_task_of(arguments, settings), settings), settings, announce)
    summary = result.predictor.summary
    result.predictor.save(out)
    if result.journal:
        result.journal.discard()
    for note in summary.notes:
        if note not in said:
            tell(note)
    if arguments.json:
        found = {"metric": summary.metric, "score": summary.score, "interval": summary.interval, "notes": summary.notes}
        found["scores"] = result.predictor.cv_scores_.to_dict("index")
        print_json(understood | found | {"weights": summary.weights, "model": out, "run_id": result.run.tracking_id})
    else:
        _print_result(summary)
        if math.isfinite(out_of_bag := getattr(result.predictor, "oob_score_", math.nan)):
            print(f"Out-of-bag {result.predictor.objective.score_metric}: {figure(out_of_bag)}")
        model = shlex.quote(str(out)) + " --trust" * result.predictor.needs_trust
        print(printable(f"Saved {out}. Next: autoens predict {model} {shlex.quote(str(arguments.data))}"))
    if summary.interrupted:
        tell("Interrupted: this is the best ensemble so far.")
        raise KeyboardInterrupt


def _resumed(settings: Settings, out: Path, trust: bool) -> Settings:
    """Take up the unfinished run, if there is one. Otherwise, or if that run did so, go on from the saved model."""
    unfinished = settings.journal and identity_in(settings.journal)
    if not out.is_file() or (unfinished and EARLIER_MODEL not in unfinished):
        return replace(settings, resume=True)
    settings = replace(settings, resume=bool(unfinished), earlier=(earlier := load(out, trust=trust)))
    tell(f"Going on from the {counted(len(earlier.summary.outcomes), 'candidate')} of {out}.")
    return settings


def _source(arguments: Namespace, settings: Settings) -> Source:
    if not (arguments.data.is_dir() and suits(settings)):
        return InMemory(partial(prepare_file, arguments), arguments.valid and partial(validation_rows, arguments))
    refuse({"--valid": arguments.valid})
    table = of_folder(arguments.data, arguments.target, arguments.weight, arguments.group, arguments.time)
    roles = Namespace(**vars(arguments) | {"target": table.target})
    return InParts(table, partial(prepare_rows, roles, None, table.declared))


def _print_result(summary: Summary) -> None:
    by_name = {outcome.name: outcome for outcome in summary.outcomes}
    sign = -1 if summary.higher_is_better else 1
    members = sorted(
        summary.weights, key=lambda name: (-round(abs(summary.weights[name]), 6), sign * by_name[name].score)
    )
    rows = [
        (name, figure(by_name[name].score), f"{summary.weights[name]:.2f}", f"{by_name[name].seconds:.1f}")
        for name in members[:SHOWN_MEMBERS]
    ]
    if rest := members[SHOWN_MEMBERS:]:
        rows.append((f"{len(rest)} more", "", f"{sum(summary.weights[name] for name in rest):.2f}", ""))
    print()
    print_table(("member", summary.metric, "weight", "seconds"), rows, right=(1, 2, 3))
    tried = counted(len(summary.outcomes), "candidate")
    print(f"\n{tried} in {summary.seconds:.0f} s, validated by {summary.validation}.")
    if math.isfinite(summary.score):
        metric = scored(summary.metric, summary.positive)
        cases = [
            (f"for {summary.usual}" if summary.harder else f"on {summary.scope}", summary.score, summary.interval, "")
        ]
        cases += [(f"for {whom(one.population)}", one.score, one.interval, f"; {one.remedy}") for one in summary.harder]
        for population, score, (low, high), advice in cases:
            interval = f"95% interval {figure(low)} to {figure(high)}"
            print(printable(f"Expected {metric} {population}: {figure(score)} ({interval}){advice}"))
    if best := summary.best_single:
        print(
            printable(
                f"Best single candidate: {figure(best.score)} ({best.name}). No skill: {figure(summary.baseline)}."
            )
        )
