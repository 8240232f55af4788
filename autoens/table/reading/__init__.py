"""From a file to a table of cells. Nothing here decides what a column holds."""
