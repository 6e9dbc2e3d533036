-- The code is `PT` and an HTTP status. The component and PostgREST both answer with that status.
create or replace function hookspin.refuse(code text, message text) returns void
language plpgsql as $$
begin
    raise exception using errcode = code, message = message;
end $$;
