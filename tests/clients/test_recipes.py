"""Runs each recipe of docs/drivers.md, with its real driver."""

import json
import re
import subprocess
import sys
import textwrap
from uuid import uuid4

import pytest

from support import builds
from support.database import OWNER

PAGE = (builds.ROOT / "docs/drivers.md").read_text()
RECIPES = dict(re.findall(r"^## (\S+)\n(?:(?!##).*\n)*?```(?:python|js)\n((?:.*\n)*?)```", PAGE, re.MULTILINE))

PYTHON = """
import asyncio, json, sys, uuid
url, cases = sys.argv[1], json.loads(sys.argv[2])
async def main():
    {connect}
    for team_id, invoice_id, payload in cases:
        team_id, invoice_id = (uuid.UUID(id) if isinstance(id, str) else id for id in (team_id, invoice_id))
        try:
{recipe}
        except Exception as error:
            print(error)
asyncio.run(main())
"""
NODE = """
const [url, cases] = process.argv.slice(1);
{connect}
for (const [teamId, invoiceId, payload] of JSON.parse(cases)) {{
  try {{
{recipe}
  }} catch (error) {{
    console.log((error.cause ?? error).message);
  }}
}}
process.exit();
"""
DRIVERS = {
    "psycopg": (PYTHON, "import psycopg; connection = psycopg.connect(url, autocommit=True)"),
    "asyncpg": (PYTHON, "import asyncpg; connection = await asyncpg.connect(url)"),
    "SQLAlchemy": (
        PYTHON,
        "from sqlalchemy import create_engine, orm, text; "
        "session = orm.Session(create_engine(url.replace('postgres:', 'postgresql+psycopg:')))",
    ),
    "Django": (
        PYTHON,
        "import os, psycopg; from django.conf import settings; from django.db import connection, transaction; "
        "os.environ['DJANGO_ALLOW_ASYNC_UNSAFE'] = '1'; given = psycopg.conninfo.conninfo_to_dict(url); "
        "settings.configure(DATABASES={'default': "
        "{'ENGINE': 'django.db.backends.postgresql', 'NAME': given.pop('dbname'), 'OPTIONS': given}})",
    ),
    "node-postgres": (NODE, "import pg from 'pg'; const client = new pg.Client(url); await client.connect();"),
    "postgres.js": (NODE, "import postgres from 'postgres'; const sql = postgres(url);"),
    "Drizzle": (
        NODE,
        "import { sql } from 'drizzle-orm'; import { drizzle } from 'drizzle-orm/node-postgres';"
        "const db = drizzle(url);",
    ),
}
CASES = [
    [42, 7, {"note": "it's 100% é", "lines": [1, None]}],
    [str(uuid4()), str(uuid4()), []],
    [2**40, str(uuid4()), [{"a": 1}]],
    [str(uuid4()), 2**40, {}],
]


@pytest.mark.parametrize("name", {**RECIPES, **DRIVERS})
def test_a_recipe_publishes_with_its_transaction(db, name):
    template, connect = DRIVERS[name]
    script = template.format(connect=connect, recipe=textwrap.indent(RECIPES[name], " " * 12))
    program = [sys.executable, "-c"] if template is PYTHON else ["node", "--input-type=module", "-e"]

    def run(cases):
        command = [*program, script, db.owner_url, json.dumps(cases)]
        return subprocess.run(command, cwd=builds.ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout

    db.connect(OWNER).execute("create table invoices as select false as paid")
    assert "encoded twice" in run([[1, 1, '{"a": 1}']])
    assert db.one("select paid from invoices") is False
    assert run(CASES) == ""
    assert db.one("select paid from invoices") is True
    published = db.rows("select workspace_id, ordering_key, payload from hookspin.published_events()")
    assert published == [(str(team), str(invoice), payload) for team, invoice, payload in CASES]
