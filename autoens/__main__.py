from autoens.cli import program

program()
