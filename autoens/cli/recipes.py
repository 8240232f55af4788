"""`autoens recipes`."""

import zipfile
from argparse import Namespace

import autoens
from autoens.cli.output import print_table
from autoens.recipe import built_in, load_recipe, recipe_text


def recipes(arguments: Namespace) -> None:
    name = arguments.name
    if name is None:
        print_table(("recipe", ""), ((name, load_recipe(name).description) for name in built_in()))
    elif name.endswith(".autoens") or zipfile.is_zipfile(name):
        print(autoens.load(name, arguments.trust).summary.recipe, end="")
    else:
        load_recipe(name)
        print(recipe_text(name), end="")
