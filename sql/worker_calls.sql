-- The functions that the component calls. install/worker_calls.sql says how it reaches them.
select hookspin.install_worker_calls(array[
    'begin_run', 'exchange', 'end_run', 'stop_instance', 'prune_history', 'run_status', 'record_run_fault',
    'publish_one', 'publish_batch', 'publish_one_run_event', 'publish_one_task_event',
    'create_subscription', 'get_subscription', 'list_subscriptions', 'update_subscription', 'set_subscription_state',
    'provision_subscription', 'rotate_secret', 'signing_secrets', 'end_old_secrets', 'confirm_endpoint',
    'lease_test_event', 'queue_test_event', 'get_test_result', 'set_pull_token', 'pull', 'acknowledge',
    'list_event_types', 'get_event_type', 'put_event_types', 'delete_event_type', 'find_unlisted', 'preview_filter',
    'sealed_headers', 'get_statistics', 'search',
    'list_events', 'get_event', 'list_deliveries', 'get_delivery', 'list_attempts', 'list_outcomes', 'list_audit', 'list_workspaces',
    'replay_delivery', 'cancel_delivery', 'retry_delivery', 'retry_subscription', 'recover',
    'check_fitness', 'activity_now', 'metrics', 'overview',
    'get_retention', 'set_retention', 'erase_workspace', 'list_stale_seals', 'reseal',
    'token_generation', 'revoke_tokens', 'list_subscriptions_as', 'configure_subscription_as', 'list_deliveries_as', 'retry_delivery_as'
]);
