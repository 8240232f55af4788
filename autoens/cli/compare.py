"""`autoens compare`."""

from argparse import Namespace
from pathlib import Path

from autoens.cli.fit import settings_from, with_task_of
from autoens.cli.output import figure, print_json, print_table, tell
from autoens.cli.table import as_json, headline, prepare_file
from autoens.core.errors import AutoEnsError
from autoens.core.wording import scored
from autoens.pipeline.comparison import Comparison, compare_recipes


def compare(arguments: Namespace) -> None:
    recipes = {Path(name).stem: settings_from(arguments, name) for name in arguments.recipes}
    if len(recipes) < max(len(arguments.recipes), 1):
        raise AutoEnsError("--recipes needs names or files, each with a name of its own")
    source = any(settings.wants_source for settings in recipes.values())
    prepared = prepare_file(with_task_of(arguments, *recipes.values()), source)
    unsaid = [headline(prepared), *prepared.ledger.notes()]

    def announce(name: str) -> None:
        while unsaid:
            tell(unsaid.pop(0))
        tell(f"Fitting {name} in each outer fold.")

    found = compare_recipes(prepared, recipes, arguments.metric, arguments.folds, arguments.seed or 0, announce)
    for note in found.notes:
        tell(note)
    if arguments.json:
        lines = found.table.reset_index().to_dict("records")
        print_json(as_json(prepared) | {"metric": found.metric, "validation": found.validation, "recipes": lines})
    else:
        _print(found)


def _print(found: Comparison) -> None:
    rows = [
        (
            f"  {name.partition('/')[2]}" if "/" in name else name,
            figure(line.score),
            f"{figure(line.low)} to {figure(line.high)}",
            f"{line.difference:+.3g} ({line.difference_low:+.2g} to {line.difference_high:+.2g})" if place else "best",
            f"{line.seconds:.1f}",
        )
        for place, (name, line) in enumerate(found.table.iterrows())
    ]
    print_table(
        ("recipe", scored(found.metric, found.positive), "95% interval", "against the best", "seconds"),
        rows,
        right=(1, 4),
    )
    print(f"\nScored over {found.validation}. A difference whose interval holds 0 may be chance.")
