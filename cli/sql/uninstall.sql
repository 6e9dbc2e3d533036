do $$
declare
    role_name text;
begin
    drop schema hookspin cascade;
    foreach role_name in array array['hookspin_publisher', 'hookspin_authority', 'hookspin_worker', 'hookspin_reader'] loop
        begin
            execute format('drop role if exists %I', role_name);
        exception
            -- Roles belong to the cluster. Another ledger uses this one, or somebody else made it.
            when dependent_objects_still_exist or insufficient_privilege then null;
        end;
    end loop;
end $$;
