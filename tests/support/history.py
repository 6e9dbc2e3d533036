"""Calls the history functions in SQL, with the component's rights."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
import pytest
from psycopg.sql import SQL, Identifier, Placeholder

from support.database import Database
from support.worker import WORKSPACE


class History:
    def __init__(self, db: Database, caller: str = "api", workspace: str = WORKSPACE) -> None:
        self.connection = db.connect("hookspin_worker")
        self.scope = {"caller": caller, "workspace_id": workspace}

    def call(self, function: str, **arguments: object) -> Any:
        named = SQL(", ").join(SQL("{} => {}").format(Identifier(name), Placeholder(name)) for name in arguments)
        [(result,)] = self.connection.execute(
            SQL("select hookspin.{}({})").format(Identifier(f"worker_{function}"), named), arguments
        )
        return result

    def ask(self, function: str, **arguments: object) -> Any:
        """Calls a function that takes the caller and the workspace."""
        return self.call(function, **self.scope, **arguments)

    def pages(self, function: str, **arguments: object) -> list[Any]:
        pages = [self.ask(function, **arguments)]
        while cursor := pages[-1]["nextCursor"]:
            pages.append(self.ask(function, cursor=cursor, **arguments))
        return pages

    def items(self, function: str, **arguments: object) -> list[Any]:
        return [item for page in self.pages(function, **arguments) for item in page["data"]]

    def deliveries(self, **filters: object) -> list[Any]:
        return self.items("list_deliveries", **filters)


@contextmanager
def refused(code: str, match: str | None = None) -> Iterator[None]:
    with pytest.raises(psycopg.Error, match=match) as raised:
        yield
    assert raised.value.sqlstate == code
