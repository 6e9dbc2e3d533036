-- A caller's mistake has the code `PT` and an HTTP status, with which the component and PostgREST both
-- answer. A component that is unfit gets HS001 for its schema, HS002 for its key and HS003 for its login.
create or replace function hookspin.refuse(code text, message text) returns void
language plpgsql as $$
begin
    raise exception using errcode = code, message = message;
end $$;
