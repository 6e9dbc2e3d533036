# Merge this into Hermes's config.yaml. The route answers at /webhooks/task-manager.
platforms:
  webhook:
    enabled: true
    extra:
      # Hookspin sends only to HTTPS on port 443, so a TLS proxy stands in front of this address.
      host: 127.0.0.1
      port: 8644
      routes:
        task-manager:
          # The value of WEBHOOK_SIGNING_SECRET in `hookspin setup subscription`.
          secret: REPLACE_WITH_THE_SIGNING_SECRET
          events:
            - task.assigned
            - task.updated
            - task.comment_added
            - task.completed
            - task.run_blocked
          prompt: >-
            {event_type} for task {task_id} (version {task_version}) in workspace {workspace_id}.
            Read the task as it is now before you act, and stop if event {event_id} has been handled.
          # Without this, the woken agent gets Hermes's default web tools and not the task tools.
          toolsets: ['mcp-task_manager']
          deliver: log
