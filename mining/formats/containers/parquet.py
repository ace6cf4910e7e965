"""Parquet."""

from collections.abc import Iterator
from typing import IO

import pyarrow as pa
import pyarrow.parquet

from mining.formats.containers.typed import ERRORS, Typed
from mining.formats.errors import refusing
from mining.formats.limits import Limits


class Parquet(Typed):
    name = "parquet"

    def __init__(self, file: IO[bytes], limits: Limits) -> None:
        with refusing("Parquet", *ERRORS):
            self._file = pyarrow.parquet.ParquetFile(file)
            self._schema = self._file.schema_arrow
            facts = self._file.metadata
            unpacked = sum(facts.row_group(group).total_byte_size for group in range(facts.num_row_groups))
            super().__init__(self._schema, facts.num_rows)
        limits.check("large_unpacked", unpacked)
        limits.check("many_lines", facts.num_rows)

    def _fields(self, fields: list[int], rows: int) -> Iterator[list[pa.Array]]:
        names = self._schema.names
        # Columns are picked by name, and a dot in one would be taken for a path.
        is_plain = len(set(names)) == len(names) and not any("." in name for name in names)
        for batch in self._file.iter_batches(rows, columns=[names[n] for n in fields] if is_plain else None):
            yield batch.columns if is_plain else [batch.column(n) for n in fields]
