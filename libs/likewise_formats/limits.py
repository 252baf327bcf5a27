"""How much of anything is accepted. docs/feeds.md lists these; each lies well above real use."""

from likewise_formats.errors import FormatError

MIB = 1 << 20
GIB = 1 << 30

IMAGE_BYTES = 64 * MIB
IMAGE_PIXELS = 120_000_000

FEED_BYTES = 32 * GIB
ROWS = 20_000_000
COLUMNS = 5_000
CELL_CHARACTERS = 2_000_000
LINE_CHARACTERS = 8_000_000
XML_DEPTH = 64

ROWS_PER_PRODUCT = 20_000
IMAGES_PER_PRODUCT = 250
TAGS_PER_PRODUCT = 1_000
ID_CHARACTERS = 512
TITLE_CHARACTERS = 2_000
TAG_CHARACTERS = 255
CATEGORY_CHARACTERS = 100_000
REFERENCE_CHARACTERS = 8_192
VECTOR_LENGTH = 8_192

# A longer description is cut, not refused.
DESCRIPTION_CHARACTERS = 5_000
MARKUP_CHARACTERS = 200_000

ATTRIBUTES = 200
ATTRIBUTE_NAME_CHARACTERS = 64
ATTRIBUTE_CHARACTERS = 2_000

ARCHIVE_MEMBERS = 2_000_000
ARCHIVE_BYTES = 256 * GIB
# Repetitive feeds shrink up to about 100 times, and deflate cannot exceed about 1,030.
EXPANSION_RATIO = 300
EXPANSION_FREE_BYTES = 32 * MIB
# A workbook's shared strings are held in memory while its rows stream.
WORKBOOK_STRINGS_BYTES = 512 * MIB


def expands_too_far(packed: int, unpacked: int) -> bool:
    return unpacked > max(EXPANSION_FREE_BYTES, EXPANSION_RATIO * packed)


def check_image_size(size: int) -> None:
    if size > IMAGE_BYTES:
        raise FormatError(f"the file is larger than the limit of {IMAGE_BYTES // MIB} MiB an image")
