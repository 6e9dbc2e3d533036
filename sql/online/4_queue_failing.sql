create index concurrently if not exists queue_failing on hookspin.queue (workspace_id, id) where stage = 'waiting' and attempt_count > 0
