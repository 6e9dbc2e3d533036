"""Static analysis of every PL/pgSQL function, by the plpgsql_check extension."""

import pytest

# A trigger function is checked against each table that uses it. A function that takes a bare
# record or any type cannot be checked, since that is known only when it is called.
FINDINGS = """
select distinct format('%s line %s: %s: %s', function.proname, finding.lineno, finding.level, finding.message)
from pg_proc as function
join pg_language on pg_language.oid = function.prolang and lanname = 'plpgsql'
left join pg_trigger on tgfoid = function.oid,
    plpgsql_check_function_tb(
        function.oid, coalesce(tgrelid, 0), fatal_errors => false, extra_warnings => false,
        oldtable => tgoldtable, newtable => tgnewtable, anycompatibletype => 'text'
    ) as finding
where function.pronamespace::regnamespace::text like 'hookspin%'
    and (function.prorettype <> 'trigger'::regtype or tgrelid is not null)
    and not '{record, anyelement}'::regtype[]::oid[] && function.proargtypes::oid[]
order by 1
"""


@pytest.fixture
def checked(db):
    if not db.rows("select name from pg_available_extensions where name = 'plpgsql_check'"):
        pytest.skip("plpgsql_check is not installed")
    db.execute("create extension plpgsql_check")
    return db


def test_the_functions_have_no_findings(checked):
    findings = checked.column(FINDINGS)
    assert not findings, "\n".join(findings)


def test_a_wrong_column_is_found(checked):
    checked.execute("""
        create function hookspin.wrong() returns void language plpgsql
        as $$ begin perform missing from hookspin.queue; end $$
    """)
    assert 'wrong line 1: error: column "missing" does not exist' in checked.column(FINDINGS)
