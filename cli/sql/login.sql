-- Makes the component's login if it is missing, and adds it to the ledger's workers. The name and the
-- password come as settings, so that no statement's text holds them.
do $$
declare
    login constant text := current_setting('hookspin.login');
begin
    if to_regrole(quote_ident(login)) is null then
        -- The limit keeps connections free for the application.
        execute format('create role %I login password %L connection limit %s', login, current_setting('hookspin.password'),
            least(20, greatest(current_setting('max_connections')::integer / 4, 5)));
    end if;
    if not pg_has_role(login, 'hookspin_worker', 'member') then
        execute format('grant hookspin_worker to %I', login);
    end if;
    if not has_database_privilege(login, current_database(), 'connect') then
        execute format('grant connect on database %I to %I', current_database(), login);
    end if;
    insert into hookspin.workers values (login) on conflict do nothing;
exception when others then
    -- The first error's context quotes the statement, password and all, and would be logged.
    raise exception using errcode = sqlstate, message = sqlerrm;
end $$;
