-- The public surface, by role. `migrate` takes from these roles whatever is not listed here.

grant usage on schema hookspin to hookspin_publisher, hookspin_authority, hookspin_worker, hookspin_reader;

select hookspin.install_grant_every('publish[(]', 'hookspin_publisher');
grant execute on function
    hookspin.publish_row_change, hookspin.watch_table, hookspin.mute_row_changes,
    hookspin.publish_run_event, hookspin.publish_task_event, hookspin.task_event_type
to hookspin_publisher;

-- What watch_table calls, with its caller's rights.
grant execute on function
    hookspin.watch_of, hookspin.is_event_type, hookspin.is_tenant, hookspin.is_plain_name, hookspin.own_workspace,
    hookspin.trigger_name_prefix, hookspin.publishing_triggers, hookspin.has_relatives, hookspin.heirs_of, hookspin.other_triggers
to hookspin_publisher;

grant execute on function
    hookspin.set_member, hookspin.revoke_member,
    hookspin.set_client, hookspin.revoke_client,
    hookspin.set_consent, hookspin.revoke_consent,
    hookspin.set_connection, hookspin.revoke_connection,
    hookspin.set_grant, hookspin.revoke_grant
to hookspin_authority;

grant select on
    hookspin.subscription_info, hookspin.event_info, hookspin.delivery_info, hookspin.attempt_info, hookspin.replay_info
to hookspin_reader;

-- A view reads tables with its owner's rights, but calls functions with its reader's.
grant execute on function
    hookspin.origin_of, hookspin.id_time, hookspin.id_milliseconds, hookspin.state_of, hookspin.unfinished_state, hookspin.next_attempt_at
to hookspin_reader;

-- The component's own calls are listed in worker_calls.sql.
grant execute on routine hookspin.limit_time, hookspin.begin_call, hookspin.owns_session, hookspin.end_stale_session to hookspin_worker;
select hookspin.install_grant_every('(call|worker)_', 'hookspin_worker');
