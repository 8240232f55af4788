"""Sizes well above real use. Anything past them is refused before it costs much."""

MAX_COLUMNS = 100_000
MAX_SPARSE_COLUMNS = 20_000_000
MAX_SHEET_CELLS = 200_000_000
MAX_CLASSES = 1_000
MAX_CELL_LENGTH = 1_000_000
MAX_LINE_LENGTH = 32_000_000
# A packed file may unpack to this many bytes, or to this many times its own size if that is more.
MAX_UNPACKED_BYTES = 1 << 30
MAX_PACKING_RATIO = 200
