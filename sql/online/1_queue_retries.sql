create index concurrently if not exists queue_retries on hookspin.queue (subscription_id, due_at) where stage = 'waiting'
