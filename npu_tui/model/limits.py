"""The most that is read. docs/limits.md explains each one; input past them is refused."""

TRACE_BYTES = 32 << 30
TRACE_EVENTS = 100_000_000
GZIP_RATIO = 200
"""Real traces shrink about 10 to 40 times. Judged once GZIP_GRACE_BYTES have come out."""
GZIP_GRACE_BYTES = 64 << 20
EVENT_BYTES = 16 << 20
JSON_DEPTH = 200
LANES = 20_000
DEVICES = 256
TABLE_BYTES = 2 << 30
TABLE_COLUMNS = 2000
HEADER_LINES = 50
"""A table's header is looked for in this many lines."""
DOCUMENT_BYTES = 256 << 20
"""One JSON document that is decoded whole: a summary, or a block of visualize_data.bin."""
ARCHIVE_BYTES = 32 << 30
"""All the files of a zip or tar archive together, unpacked."""
ARCHIVE_DEPTH = 64
ARCHIVE_ENTRIES = 100_000
RULE_PACK_BYTES = 1 << 20
FOLDERS_SEARCHED = 50_000
FOLDER_DEPTH = 12
