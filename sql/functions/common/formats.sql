-- RFC 3339 in UTC, whatever the session's time zone is.
create or replace function hookspin.utc_text(at timestamptz) returns text
language sql stable as $$
    select to_char(at at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')
$$;

-- All of a stored URL that an operator may see, since paths and queries often hold secrets.
create or replace function hookspin.origin_of(url text) returns text
language sql immutable
return substring(url, '^[^/]+//[^/?#]+');
