"""DataFrames of pandas and polars to columns, and back. Snell imports neither unless it is given one."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    import polars as pl
    from numpy.typing import NDArray

    from ._snell import _Found, _Given

# Past this a double would change a whole number, such as an id.
_EXACT = 2**53


def adapt(frame: object, name: str) -> Pandas | Polars:
    for library, adapter in (("pandas", Pandas), ("polars", Polars)):
        if library in sys.modules and isinstance(frame, sys.modules[library].DataFrame):
            return adapter(frame)
    raise TypeError(f"{name} must be a pandas or polars DataFrame, not {type(frame).__name__}")


def _text(cell: Any) -> str:
    """As it would be typed in a spreadsheet."""
    if cell is None or isinstance(cell, str):
        return cell or ""
    if isinstance(cell, Iterable):
        return "; ".join(_text(entry) or "nan" for entry in cell)
    text = str(cell)
    # With three decimals, the point could be taken to group thousands.
    return text + "0" if text[-4:-3] == "." and text[-3:].isdigit() else text


class Pandas:
    def __init__(self, frame: pd.DataFrame) -> None:
        self.index = frame.index
        # A named index, such as the ids or the dates, is a column like any other.
        levels = [frame.index.get_level_values(at) for at, name in enumerate(frame.index.names) if name]
        self.series = [level.to_series() for level in levels] + [series for _, series in frame.items()]
        self.levels = len(levels)

    def columns(self) -> _Given:
        return [(str(series.name), self._cells(series)) for series in self.series]

    @staticmethod
    def _cells(series: pd.Series[Any]) -> NDArray[np.float64] | list[str]:
        import numpy as np
        import pandas as pd

        kind = series.dtype.kind
        if series.dtype.name.lower() == "float64" or kind in "iu" and not (series.abs() > _EXACT).any():
            return series.to_numpy(np.float64, na_value=np.nan)
        held = pd.api.types.infer_dtype(series) if kind == "O" else ""
        if held in ("string", "mixed", "mixed-integer"):
            cells = series.to_numpy(object, na_value="").tolist()
            return cells if held == "string" else [_text(cell) for cell in cells]
        # Few dates are distinct. A missing cell has the code -1.
        codes, distinct = pd.factorize(series)
        texts: list[str] = np.array([*map(_text, distinct.array), ""], object)[codes].tolist()
        return texts

    def results(self, found: _Found, ids: int | None = None, *, by_row: bool) -> pd.DataFrame:
        """Keeps the index where there is a result for each row, and the ids as they were given."""
        import numpy as np
        import pandas as pd

        def array(kind: str, cells: Any) -> Any:
            if kind == "numbers":
                return np.frombuffer(cells)
            dtypes: dict[str, Any] = {"texts": "string", "flags": "boolean", "lists": object}
            return pd.Series(cells, dtype=dtypes[kind]).array

        columns = {heading: array(*cells) for heading, cells in found}
        if ids is not None and ids >= self.levels:
            columns["id"] = self.series[ids].array.copy()
        elif ids is not None:
            del columns["id"]
        return pd.DataFrame(columns, index=self.index if by_row else None, copy=False)


class Polars:
    def __init__(self, frame: pl.DataFrame) -> None:
        self.series = frame.get_columns()

    def columns(self) -> _Given:
        return [(series.name, self._cells(series)) for series in self.series]

    @staticmethod
    def _cells(series: pl.Series) -> NDArray[np.float64] | list[str]:
        import polars as pl

        dtype = series.dtype
        if dtype == pl.Float64 or dtype.is_integer() and series.cast(pl.Float64).abs().lt(_EXACT).all():
            return series.cast(pl.Float64).to_numpy()
        if dtype.is_float():
            # In its shortest digits, so that a 32-bit 0.2 is 0.2.
            return series.cast(pl.String).cast(pl.Float64).to_numpy()
        if dtype in (pl.String, pl.Categorical, pl.Enum, pl.Date, pl.Datetime):
            return series.cast(pl.String).fill_null("").to_list()
        return [_text(cell) for cell in series.to_list()]

    def results(self, found: _Found, ids: int | None = None, *, by_row: bool) -> pl.DataFrame:
        """Keeps the ids as they were given."""
        import numpy as np
        import polars as pl

        def series(kind: str, cells: Any) -> pl.Series:
            if kind == "numbers":
                return pl.Series(np.frombuffer(cells), nan_to_null=True)
            dtypes = {"texts": pl.String(), "flags": pl.Boolean(), "lists": pl.List(pl.Float64)}
            return pl.Series(cells, dtype=dtypes[kind])

        columns = {heading: series(*cells) for heading, cells in found}
        if ids is not None:
            columns["id"] = self.series[ids]
        return pl.DataFrame(columns)
