-- Makes a connection's hermes subscription, or gives it a new destination and secret. The agent is
-- the one that the connection's grant names, and never the caller's choice.
create or replace function hookspin.provision_subscription(
    workspace_id text, connection_id uuid, admin_user_id uuid, url text, sealed_secret text, key_ids text[]
) returns json
language plpgsql set enable_seqscan = off
as $$
#variable_conflict use_variable
declare
    settings constant jsonb := jsonb_build_object('url', url);
    agent_id uuid;
    subscription hookspin.subscriptions;
begin
    perform hookspin.envelope_workspace(workspace_id);
    -- Of two first calls at once, the second must find the first one's subscription.
    perform pg_advisory_xact_lock(hashtext('hookspin.provision_subscription'), hashtext(connection_id::text));
    if not hookspin.is_workspace_admin(workspace_id, admin_user_id) then
        perform hookspin.refuse('PT403', 'the user named as admin is not an owner or admin of this workspace');
    end if;
    perform from hookspin.connections where connections.workspace_id = workspace_id and connections.id = connection_id;
    if not found then
        perform hookspin.refuse('PT404', 'there is no such active connection in this workspace: state it with hookspin.set_connection');
    end if;
    select grants.agent_id into agent_id from hookspin.grants
    where grants.workspace_id = workspace_id and grants.connection_id = connection_id;
    if not found then
        perform hookspin.refuse('PT409', 'the connection has no write grant: state it with hookspin.set_grant');
    elsif not hookspin.is_authorised(workspace_id, connection_id, agent_id) then
        perform hookspin.refuse('PT409',
            'the connection lacks its client, its user''s consent or its user''s membership: '
            'state them with hookspin.set_client, set_consent and set_member');
    end if;

    select * into subscription from hookspin.subscriptions
    where subscriptions.workspace_id = workspace_id and subscriptions.connection_id = connection_id
        and subscriptions.state <> 'deleted';
    if not found then
        subscription := hookspin.insert_subscription(
            workspace_id, 'api', admin_user_id::text, 'hermes', settings, sealed_secret, key_ids, connection_id, agent_id);
    else
        subscription := hookspin.lock_subscription(workspace_id, subscription.id);
        if subscription.agent_id <> agent_id then
            perform hookspin.change_executor(subscription, agent_id);
        end if;
        subscription := hookspin.save_settings(subscription, settings, 'api', admin_user_id::text);
        perform hookspin.replace_secret(subscription, 'api', admin_user_id::text, sealed_secret, key_ids);
    end if;
    return hookspin.subscription_json(subscription, 'api');
end $$;

-- What is unfinished was chosen for the old executor, and the new one's authority must not revive
-- it. The caller holds the lane.
create or replace function hookspin.change_executor(subscription hookspin.subscriptions, agent_id uuid) returns void
language plpgsql as $$
begin
    loop
        exit when hookspin.cancel_queued(subscription, 'authority_revoked', hookspin.batch_size()) = 0;
    end loop;
    update hookspin.queue set cancel_requested = true
    where ctid = any (hookspin.queue_rows(subscription.workspace_id, array(select hookspin.leased_deliveries(subscription.id))));
    update hookspin.subscriptions set agent_id = change_executor.agent_id where id = subscription.id;
end $$;
