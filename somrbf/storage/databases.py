"""A local copy of what a query finds in a database."""

import re
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq
from sqlalchemy import URL, create_engine, make_url
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.pool import NullPool

from somrbf.core.errors import InputError
from somrbf.core.passwords import password_of, put_aside
from somrbf.tables import limits
from somrbf.tables.limits import check_limit
from somrbf.tables.names import distinct_names

_SECONDS_TO_CONNECT = 20


def export(place: str, query: str | None, scratch: Path) -> Path:
    """Write the query's rows to a Parquet file in `scratch`. Nothing is ever committed."""
    place = put_aside(place)
    if not query:
        raise InputError(f'{place} is a database. Pass --query with its rows, such as "SELECT * FROM runs".')
    password = password_of(place)
    try:
        url = make_url(place).set(password=password)
        with _engine(url).connect() as connection:
            options = {"no_parameters": True, "postgresql_readonly": True}
            result = connection.execution_options(**options).exec_driver_sql(query)
            names, rows = list(result.keys()), result.fetchmany(limits.MAX_ROWS + 1)
    except ImportError as error:
        raise InputError(f"{place} needs its driver: pip install {error.name}.") from None
    except (SQLAlchemyError, ValueError) as error:
        cause = " ".join(str(getattr(error, "orig", None) or error.args[0]).split())
        cause = cause.replace(password, "…") if password else cause
        raise InputError(f"{place} cannot be read: {cause.rstrip('.')}.") from None
    check_limit(place, len(rows), limits.MAX_ROWS, "rows")
    columns = [_column([row[at] for row in rows]) for at in range(len(names))]
    file = scratch / (re.sub(r"\W", "_", Path(url.database or "").stem) or "query")
    pq.write_table(pa.table(columns, distinct_names(names)), file)
    return file


def _engine(url: URL) -> Any:
    if url.get_backend_name() == "sqlite" and not url.query:
        # Or else a misspelt name would create an empty database.
        file = quote(Path(url.database or "").expanduser().absolute().as_posix())
        url = url.set(database=f"file:{file}", query={"mode": "ro", "uri": "true"})
    if url.drivername in ("postgres", "postgresql", "postgresql+asyncpg"):
        import psycopg

        query = {"connect_timeout": str(_SECONDS_TO_CONNECT), **url.query}
        return create_engine(
            url.set(drivername="postgresql+psycopg", query=query), module=psycopg, poolclass=NullPool
        )
    return create_engine(url, poolclass=NullPool)


def _column(values: list[Any]) -> pa.Array:
    """SQLite lets a column mix words and numbers. As text, it is then read as a file's column would be."""
    try:
        cells = pa.array([float(each) if isinstance(each, Decimal) else each for each in values])
        if not isinstance(cells.type, pa.BaseExtensionType):
            return cells
    except (pa.ArrowException, OverflowError):
        pass
    return pa.array([None if each is None else str(each) for each in values], pa.string())
