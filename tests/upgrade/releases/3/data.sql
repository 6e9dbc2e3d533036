SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
INSERT INTO hookspin.activity (minute, succeeded, failed, duration_ms) VALUES
	('2026-06-01 00:00:00+00', 5, 29, 110);
INSERT INTO hookspin.attempts (delivery_id, started_at, number, cycle, category, duration_ms, status, response) VALUES
	('019e807a-ec00-7000-840b-80c8acb6717c', '2026-06-01 00:00:00+00', 1, 0, 'success', 3, 200, NULL),
	('019e807a-ec33-7000-8808-9335748a2371', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 3, 500, NULL),
	('019e807a-ec19-7000-ae0a-be6775f28894', '2026-06-01 00:00:00.051+00', 1, 0, 'success', 2, 200, NULL),
	('019e807a-ec10-7000-9e8b-1d6b7d2a4275', '2026-06-01 00:00:00.051+00', 1, 0, 'success', 9, 200, NULL),
	('019e807a-ec11-7000-be29-05819d1100bd', '2026-06-01 00:00:00.051+00', 1, 0, 'success', 8, 200, NULL),
	('019e807a-ec12-7000-9357-c8b6e29ac835', '2026-06-01 00:00:00.051+00', 1, 0, 'success', 8, 200, NULL),
	('019e807a-ec1a-7000-a168-75a9fd443101', '2026-06-01 00:00:00.051+00', 1, 0, 'success', 8, 200, NULL),
	('019e807a-ec33-7000-9b29-c31abf8f8256', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 8, 500, NULL),
	('019e807a-ec0d-7000-b0cc-77923ffc368d', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 8, 500, 'out of order'),
	('019e807a-ec0e-7000-9186-1859d096dd26', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 8, 500, 'out of order'),
	('019e807a-ec0f-7000-8b8b-c70a7057c63c', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 8, 500, 'out of order'),
	('019e807a-ec16-7000-9d46-fcaf699f7d92', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 8, 500, NULL),
	('019e807a-ec17-7000-8cca-b4623b717839', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 8, 500, NULL),
	('019e807a-ec18-7000-ac4e-316939c8ee7b', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 8, 500, NULL),
	('019e807a-ec07-7000-b524-2ab89f5605a6', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 8, 500, NULL),
	('019e807a-ec1c-7000-9616-3cba97d09f08', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 8, 500, NULL),
	('019e807a-ec1d-7000-a197-b2460453bc35', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 0, 500, NULL),
	('019e807a-ec1e-7000-90dc-7f69172ad37c', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 0, 500, NULL),
	('019e807a-ec1f-7000-bd4f-e5d9e4120a7b', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 0, 500, NULL),
	('019e807a-ec20-7000-87f1-061193a76a55', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 0, 500, NULL),
	('019e807a-ec21-7000-9132-759a36270b7e', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 0, 500, NULL),
	('019e807a-ec22-7000-a94a-b91e372e89ed', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 0, 500, NULL),
	('019e807a-ec23-7000-ae89-e0d433097365', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 0, 500, NULL),
	('019e807a-ec24-7000-b728-9320049dd492', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 0, 500, NULL),
	('019e807a-ec25-7000-a8c7-040ebb50ed88', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 0, 500, NULL),
	('019e807a-ec26-7000-ab81-4bf67f3b8e0b', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 0, 500, NULL),
	('019e807a-ec27-7000-af47-ca827bf6f909', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 0, 500, NULL),
	('019e807a-ec28-7000-9aa6-8c83bcc90005', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 0, 500, NULL),
	('019e807a-ec29-7000-9138-893f8db9c35b', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 0, 500, NULL),
	('019e807a-ec2a-7000-b7d8-518653a5ade4', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 0, 500, NULL),
	('019e807a-ec2b-7000-b368-f35946031b3c', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 0, 500, NULL),
	('019e807a-ec2c-7000-a4d5-bda0c4c7f6cb', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 0, 500, NULL),
	('019e807a-ec2d-7000-bbaf-c9c92b75ffea', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 0, 500, NULL),
	('019e807a-ec2e-7000-ad26-df10c8a419fa', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 0, 500, NULL),
	('019e807a-ec2f-7000-a8ca-b4d17bad9c48', '2026-06-01 00:00:00.051+00', 1, 0, 'http_error', 0, 500, NULL);
INSERT INTO hookspin.clients (id) VALUES
	('d6f8605d');
INSERT INTO hookspin.connections (workspace_id, id, user_id, client_id) VALUES
	('0edb5f37-eda7-4d88-b871-5d266b16b765', '1dd95f1f-4d62-43b7-b55d-76eedd48733b', 'a25ca263-d2fe-4bd8-ab3b-0045916a8fc3', 'd6f8605d');
INSERT INTO hookspin.consents (user_id, client_id) VALUES
	('a25ca263-d2fe-4bd8-ab3b-0045916a8fc3', 'd6f8605d');
INSERT INTO hookspin.contracts (name, budget_ms, wait_seconds, jitter, cycle_limit, retries_408, retries_any_status, rotation_grace, max_in_flight, default_rate_count, default_rate_seconds, self_service) VALUES
	('standard', 15000, '{5,300,1800,7200,18000,36000,50400,72000,86400}', 0.1, NULL, true, true, '24:00:00', NULL, NULL, NULL, true),
	('automcp', 10000, '{30,90,270,810,2430,7290,21870}', 0.2, '24:00:00', false, false, '24:00:00', NULL, NULL, NULL, false),
	('hermes', 10000, '{30,120,600,1800,7200,21600,86400}', 0, NULL, true, false, '00:00:00', 5, 25, 60, false);
INSERT INTO hookspin.events (id, created_at, is_test, workspace_id, contract, type, idempotency_key, ordering_key, body) VALUES
	('019e807a-ec00-7000-84ff-2f198c8f703b', '2026-06-01 00:00:00+00', true, 'rotating', 'standard', 'hookspin.test', NULL, NULL, '{"type" : "hookspin.test", "timestamp" : "2026-06-01T00:00:00.000000Z", "data" : {"subscriptionId" : "941601a3-930d-479d-a8ca-34af50f4fb4b"}}'),
	('019e807a-ec01-7000-8dd7-0bf8fe6ddca2', '2026-06-01 00:00:00.001+00', false, 'resumed', 'standard', 'test.event', '1', 'a', '{"n":  1, "é": 1.0}'),
	('019e807a-ec02-7000-9de0-9749b24d837f', '2026-06-01 00:00:00.002+00', false, 'resumed', 'standard', 'test.event', '2', 'a', '{"n":  2, "é": 1.0}'),
	('019e807a-ec03-7000-a248-116e9b238d1a', '2026-06-01 00:00:00.003+00', false, 'resumed', 'standard', 'test.event', '3', 'a', '{"n":  3, "é": 1.0}'),
	('019e807a-ec04-7000-aa25-49a8b02c5b51', '2026-06-01 00:00:00.004+00', false, 'paused', 'standard', 'test.event', '1', 'a', '{"n":  1, "é": 1.0}'),
	('019e807a-ec05-7000-8e7c-0095f8ffdc1a', '2026-06-01 00:00:00.005+00', false, 'paused', 'standard', 'test.event', '2', 'a', '{"n":  2, "é": 1.0}'),
	('019e807a-ec06-7000-b8a3-56635ec1550c', '2026-06-01 00:00:00.006+00', false, 'paused', 'standard', 'test.event', '3', 'a', '{"n":  3, "é": 1.0}'),
	('019e807a-ec07-7000-b586-c768e2f00cf7', '2026-06-01 00:00:00.007+00', false, 'ordered', 'standard', 'test.event', '1', 'a', '{"n":  1, "é": 1.0}'),
	('019e807a-ec08-7000-a6a3-c21193c2f0b4', '2026-06-01 00:00:00.008+00', false, 'ordered', 'standard', 'test.event', '2', 'a', '{"n":  2, "é": 1.0}'),
	('019e807a-ec09-7000-8527-ef881f621453', '2026-06-01 00:00:00.009+00', false, 'ordered', 'standard', 'test.event', '3', 'a', '{"n":  3, "é": 1.0}'),
	('019e807a-ec0a-7000-8272-964680a7c486', '2026-06-01 00:00:00.01+00', false, 'disabled', 'standard', 'test.event', '1', 'a', '{"n":  1, "é": 1.0}'),
	('019e807a-ec0b-7000-a3cc-6bd463e9b92c', '2026-06-01 00:00:00.011+00', false, 'disabled', 'standard', 'test.event', '2', 'a', '{"n":  2, "é": 1.0}'),
	('019e807a-ec0c-7000-8842-1f5fada84bda', '2026-06-01 00:00:00.012+00', false, 'disabled', 'standard', 'test.event', '3', 'a', '{"n":  3, "é": 1.0}'),
	('019e807a-ec0d-7000-b0bc-dbfbc7090674', '2026-06-01 00:00:00.013+00', false, 'exhausted', 'standard', 'test.event', '1', 'a', '{"n":  1, "é": 1.0}'),
	('019e807a-ec0e-7000-915f-a1eb9cebbedc', '2026-06-01 00:00:00.014+00', false, 'exhausted', 'standard', 'test.event', '2', 'a', '{"n":  2, "é": 1.0}'),
	('019e807a-ec0f-7000-8b14-820daa7b6687', '2026-06-01 00:00:00.015+00', false, 'exhausted', 'standard', 'test.event', '3', 'a', '{"n":  3, "é": 1.0}'),
	('019e807a-ec10-7000-9ec8-a8ef674a3cdc', '2026-06-01 00:00:00.016+00', false, 'rotating', 'standard', 'test.event', '1', 'a', '{"n":  1, "é": 1.0}'),
	('019e807a-ec11-7000-beb1-90f3d1ef3c70', '2026-06-01 00:00:00.017+00', false, 'rotating', 'standard', 'test.event', '2', 'a', '{"n":  2, "é": 1.0}'),
	('019e807a-ec12-7000-93e4-562939462d4c', '2026-06-01 00:00:00.018+00', false, 'rotating', 'standard', 'test.event', '3', 'a', '{"n":  3, "é": 1.0}'),
	('019e807a-ec13-7000-a6b9-be8f86ac429d', '2026-06-01 00:00:00.019+00', false, 'deleted', 'standard', 'test.event', '1', 'a', '{"n":  1, "é": 1.0}'),
	('019e807a-ec14-7000-9cec-5db6e7cc0767', '2026-06-01 00:00:00.02+00', false, 'deleted', 'standard', 'test.event', '2', 'a', '{"n":  2, "é": 1.0}'),
	('019e807a-ec15-7000-9ee7-f0b1190bac4e', '2026-06-01 00:00:00.021+00', false, 'deleted', 'standard', 'test.event', '3', 'a', '{"n":  3, "é": 1.0}'),
	('019e807a-ec16-7000-9d84-a0403bcaac89', '2026-06-01 00:00:00.022+00', false, 'replayed', 'standard', 'test.event', '1', 'a', '{"n":  1, "é": 1.0}'),
	('019e807a-ec17-7000-8c0d-742e5a578e49', '2026-06-01 00:00:00.023+00', false, 'replayed', 'standard', 'test.event', '2', 'a', '{"n":  2, "é": 1.0}'),
	('019e807a-ec18-7000-ac81-f21d6803f2e9', '2026-06-01 00:00:00.024+00', false, 'replayed', 'standard', 'test.event', '3', 'a', '{"n":  3, "é": 1.0}'),
	('019e807a-ec19-7000-ae24-c80b7d63b46c', '2026-06-01 00:00:00.025+00', false, 'limited', 'standard', 'test.event', '1', 'a', '{"n":  1, "é": 1.0}'),
	('019e807a-ec1a-7000-a1e0-f2891ee67ac1', '2026-06-01 00:00:00.026+00', false, 'limited', 'standard', 'test.event', '2', 'a', '{"n":  2, "é": 1.0}'),
	('019e807a-ec1b-7000-8f6e-0ef6a90b3e25', '2026-06-01 00:00:00.027+00', false, 'limited', 'standard', 'test.event', '3', 'a', '{"n":  3, "é": 1.0}'),
	('019e807a-ec1c-7000-9653-d500a6332e17', '2026-06-01 00:00:00.028+00', false, 'broken', 'standard', 'test.event', '1', 'a', '{"n":  1, "é": 1.0}'),
	('019e807a-ec1d-7000-a163-0269d5681ff4', '2026-06-01 00:00:00.029+00', false, 'broken', 'standard', 'test.event', '2', 'a', '{"n":  2, "é": 1.0}'),
	('019e807a-ec1e-7000-90dd-2d032c3ea7ff', '2026-06-01 00:00:00.03+00', false, 'broken', 'standard', 'test.event', '3', 'a', '{"n":  3, "é": 1.0}'),
	('019e807a-ec1f-7000-bdbf-e7e583ba2050', '2026-06-01 00:00:00.031+00', false, 'broken', 'standard', 'test.event', '4', 'a', '{"n":  4, "é": 1.0}'),
	('019e807a-ec20-7000-87ea-6eb2813ee9ce', '2026-06-01 00:00:00.032+00', false, 'broken', 'standard', 'test.event', '5', 'a', '{"n":  5, "é": 1.0}'),
	('019e807a-ec21-7000-9131-081de6f07c89', '2026-06-01 00:00:00.033+00', false, 'broken', 'standard', 'test.event', '6', 'a', '{"n":  6, "é": 1.0}'),
	('019e807a-ec22-7000-a9ad-749b65d9b543', '2026-06-01 00:00:00.034+00', false, 'broken', 'standard', 'test.event', '7', 'a', '{"n":  7, "é": 1.0}'),
	('019e807a-ec23-7000-ae3b-f7da0901fbbf', '2026-06-01 00:00:00.035+00', false, 'broken', 'standard', 'test.event', '8', 'a', '{"n":  8, "é": 1.0}'),
	('019e807a-ec24-7000-b740-9d4f04baf11f', '2026-06-01 00:00:00.036+00', false, 'broken', 'standard', 'test.event', '9', 'a', '{"n":  9, "é": 1.0}'),
	('019e807a-ec25-7000-a8e9-6df30e4a334c', '2026-06-01 00:00:00.037+00', false, 'broken', 'standard', 'test.event', '10', 'a', '{"n":  10, "é": 1.0}'),
	('019e807a-ec26-7000-ab14-d7f1eb98c336', '2026-06-01 00:00:00.038+00', false, 'broken', 'standard', 'test.event', '11', 'a', '{"n":  11, "é": 1.0}'),
	('019e807a-ec27-7000-af58-7885fc557b01', '2026-06-01 00:00:00.039+00', false, 'broken', 'standard', 'test.event', '12', 'a', '{"n":  12, "é": 1.0}'),
	('019e807a-ec28-7000-9a59-7727fc61c1b8', '2026-06-01 00:00:00.04+00', false, 'broken', 'standard', 'test.event', '13', 'a', '{"n":  13, "é": 1.0}'),
	('019e807a-ec29-7000-9125-327c6b48e287', '2026-06-01 00:00:00.041+00', false, 'broken', 'standard', 'test.event', '14', 'a', '{"n":  14, "é": 1.0}'),
	('019e807a-ec2a-7000-b78a-969573fdba1a', '2026-06-01 00:00:00.042+00', false, 'broken', 'standard', 'test.event', '15', 'a', '{"n":  15, "é": 1.0}'),
	('019e807a-ec2b-7000-b310-8d63709fc138', '2026-06-01 00:00:00.043+00', false, 'broken', 'standard', 'test.event', '16', 'a', '{"n":  16, "é": 1.0}'),
	('019e807a-ec2c-7000-a457-017846e50626', '2026-06-01 00:00:00.044+00', false, 'broken', 'standard', 'test.event', '17', 'a', '{"n":  17, "é": 1.0}'),
	('019e807a-ec2d-7000-bb88-b24d04ea1747', '2026-06-01 00:00:00.045+00', false, 'broken', 'standard', 'test.event', '18', 'a', '{"n":  18, "é": 1.0}'),
	('019e807a-ec2e-7000-adc0-5f4a007a493c', '2026-06-01 00:00:00.046+00', false, 'broken', 'standard', 'test.event', '19', 'a', '{"n":  19, "é": 1.0}'),
	('019e807a-ec2f-7000-a818-c61517246bd9', '2026-06-01 00:00:00.047+00', false, 'broken', 'standard', 'test.event', '20', 'a', '{"n":  20, "é": 1.0}'),
	('019e807a-ec30-7000-b82c-f0a0e1184fff', '2026-06-01 00:00:00.048+00', false, 'broken', 'standard', 'test.event', '21', 'a', '{"n":  21, "é": 1.0}'),
	('019e807a-ec31-7000-96cc-c52bca6d7508', '2026-06-01 00:00:00.049+00', false, 'broken', 'standard', 'test.event', '22', 'a', '{"n":  22, "é": 1.0}'),
	('019e807a-ec32-7000-a6ce-a66b96c26d13', '2026-06-01 00:00:00.05+00', false, 'broken', 'standard', 'test.event', '23', 'a', '{"n":  23, "é": 1.0}'),
	('019e807a-ec33-7000-8d87-543934282d4f', '2026-06-01 00:00:00.051+00', false, 'disabled', 'standard', 'test.event', '4', 'a', '{"n":  4, "é": 1.0}'),
	('019e807a-ec33-7000-9b46-c1d4ff182807', '2026-06-01 00:00:00.051+00', false, '0edb5f37-eda7-4d88-b871-5d266b16b765', 'automcp', 'run.completed', NULL, NULL, '{"id":"019e807a-ec33-7000-9b46-c1d4ff182807","type":"run.completed","version":1,"createdAt":"2026-06-01T00:00:00.051000Z","workspaceId":"0edb5f37-eda7-4d88-b871-5d266b16b765","appId":"7aa5c84b-66f0-4d1b-916d-74e0516b4bbb","subjectId":"14aba878-3b33-443f-94ac-40f5cbc290a9","resourceVersion":"7","state":"RUN_STATE_SUCCEEDED"}'),
	('019e807a-ec33-7000-8817-cb72f164d52a', '2026-06-01 00:00:00.051+00', false, '0edb5f37-eda7-4d88-b871-5d266b16b765', 'hermes', 'task.assigned', NULL, NULL, '{"schema_version":1,"event_id":"019e807a-ec33-7000-8817-cb72f164d52a","event_type":"task.assigned","occurred_at":"2026-06-01T00:00:00.051000Z","workspace_id":"0edb5f37-eda7-4d88-b871-5d266b16b765","task_id":"78bda66c-f0f0-4253-8a56-cdcc6f314c97","task_version":1,"actor_id":"6472b549-1ba1-45a2-94f1-5c5b1c15160e","connection_id":null,"correlation_id":"019e807a-ec33-7000-8817-cb72f164d52a"}'),
	('019e807a-ec33-7000-bcfc-fae5780e3da0', '2026-06-01 00:00:00.051+00', false, '_hookspin', 'standard', 'delivery.exhausted', NULL, NULL, '{"type" : "delivery.exhausted", "timestamp" : "2026-06-01T00:00:00.051000Z", "data" : {"workspaceId" : "exhausted", "subscriptionId" : "71468818-e270-4fed-8bad-9fd2a2e77461", "deliveryId" : "019e807a-ec0d-7000-b0cc-77923ffc368d", "eventId" : "019e807a-ec0d-7000-b0bc-dbfbc7090674", "attemptCount" : 1, "reason" : "exhausted"}}'),
	('019e807a-ec33-7000-9724-12d1d5ed907e', '2026-06-01 00:00:00.051+00', false, '_hookspin', 'standard', 'delivery.exhausted', NULL, NULL, '{"type" : "delivery.exhausted", "timestamp" : "2026-06-01T00:00:00.051000Z", "data" : {"workspaceId" : "exhausted", "subscriptionId" : "71468818-e270-4fed-8bad-9fd2a2e77461", "deliveryId" : "019e807a-ec0e-7000-9186-1859d096dd26", "eventId" : "019e807a-ec0e-7000-915f-a1eb9cebbedc", "attemptCount" : 1, "reason" : "exhausted"}}'),
	('019e807a-ec33-7000-8bec-623460dc2e0f', '2026-06-01 00:00:00.051+00', false, '_hookspin', 'standard', 'delivery.exhausted', NULL, NULL, '{"type" : "delivery.exhausted", "timestamp" : "2026-06-01T00:00:00.051000Z", "data" : {"workspaceId" : "exhausted", "subscriptionId" : "71468818-e270-4fed-8bad-9fd2a2e77461", "deliveryId" : "019e807a-ec0f-7000-8b8b-c70a7057c63c", "eventId" : "019e807a-ec0f-7000-8b14-820daa7b6687", "attemptCount" : 1, "reason" : "exhausted"}}'),
	('019e807a-ec34-7000-bf43-7ecac52eb056', '2026-06-01 00:00:00.052+00', false, 'leased', 'standard', 'test.event', '1', 'a', '{"n":  1, "é": 1.0}'),
	('019e807a-ec33-7000-a53d-6cdec7ce109a', '2026-06-01 00:00:00.051+00', false, '_hookspin', 'standard', 'delivery.exhausted', NULL, NULL, '{"type" : "delivery.exhausted", "timestamp" : "2026-06-01T00:00:00.051000Z", "data" : {"workspaceId" : "replayed", "subscriptionId" : "8cfff9fd-d178-4e69-9ad5-2b577b927f11", "deliveryId" : "019e807a-ec16-7000-9d46-fcaf699f7d92", "eventId" : "019e807a-ec16-7000-9d84-a0403bcaac89", "attemptCount" : 1, "reason" : "exhausted"}}'),
	('019e807a-ec33-7000-a73c-e2973c4839c3', '2026-06-01 00:00:00.051+00', false, '_hookspin', 'standard', 'delivery.exhausted', NULL, NULL, '{"type" : "delivery.exhausted", "timestamp" : "2026-06-01T00:00:00.051000Z", "data" : {"workspaceId" : "replayed", "subscriptionId" : "8cfff9fd-d178-4e69-9ad5-2b577b927f11", "deliveryId" : "019e807a-ec17-7000-8cca-b4623b717839", "eventId" : "019e807a-ec17-7000-8c0d-742e5a578e49", "attemptCount" : 1, "reason" : "exhausted"}}'),
	('019e807a-ec33-7000-a091-ccfc901366e5', '2026-06-01 00:00:00.051+00', false, '_hookspin', 'standard', 'delivery.exhausted', NULL, NULL, '{"type" : "delivery.exhausted", "timestamp" : "2026-06-01T00:00:00.051000Z", "data" : {"workspaceId" : "replayed", "subscriptionId" : "8cfff9fd-d178-4e69-9ad5-2b577b927f11", "deliveryId" : "019e807a-ec18-7000-ac4e-316939c8ee7b", "eventId" : "019e807a-ec18-7000-ac81-f21d6803f2e9", "attemptCount" : 1, "reason" : "exhausted"}}'),
	('019e807a-ec35-7000-849c-0dbcfc19c8a5', '2026-06-01 00:00:00.053+00', false, 'leased', 'standard', 'test.event', '2', 'a', '{"n":  2, "é": 1.0}'),
	('019e807a-ec36-7000-b5b7-9f62699f9872', '2026-06-01 00:00:00.054+00', false, 'leased', 'standard', 'test.event', '3', 'a', '{"n":  3, "é": 1.0}'),
	('019e807a-ec37-7000-9ebc-ce1b59ef7a54', '2026-06-01 00:00:00.055+00', false, 'ready', 'standard', 'test.event', '1', 'a', '{"n":  1, "é": 1.0}'),
	('019e807a-ec38-7000-81e3-13d64d84ae97', '2026-06-01 00:00:00.056+00', false, 'ready', 'standard', 'test.event', '2', 'a', '{"n":  2, "é": 1.0}'),
	('019e807a-ec39-7000-b1e9-159f82c4d351', '2026-06-01 00:00:00.057+00', false, 'ready', 'standard', 'test.event', '3', 'a', '{"n":  3, "é": 1.0}'),
	('019e807a-ec3a-7000-9b12-67495968606e', '2026-06-01 00:00:00.058+00', false, 'rotating', 'standard', 'test.event', '4', 'a', '{"n":  4, "é": 1.0}'),
	('019e807a-ec3a-7000-aba8-627e4f1eec70', '2026-06-01 00:00:00.058+00', false, '0edb5f37-eda7-4d88-b871-5d266b16b765', 'automcp', 'run.completed', NULL, NULL, '{"id":"019e807a-ec3a-7000-aba8-627e4f1eec70","type":"run.completed","version":1,"createdAt":"2026-06-01T00:00:00.058000Z","workspaceId":"0edb5f37-eda7-4d88-b871-5d266b16b765","appId":"24f842f1-98b6-41c6-8b0d-3614feaee745","subjectId":"43bd97fb-cec6-46e1-9929-b048aeef0438","resourceVersion":"7","state":"RUN_STATE_SUCCEEDED"}'),
	('019e807a-ec3a-7000-8fd3-dbc1cdb3af22', '2026-06-01 00:00:00.058+00', false, '0edb5f37-eda7-4d88-b871-5d266b16b765', 'hermes', 'task.assigned', NULL, NULL, '{"schema_version":1,"event_id":"019e807a-ec3a-7000-8fd3-dbc1cdb3af22","event_type":"task.assigned","occurred_at":"2026-06-01T00:00:00.058000Z","workspace_id":"0edb5f37-eda7-4d88-b871-5d266b16b765","task_id":"9dc19256-38e5-499c-9db3-f6c7a18d6433","task_version":1,"actor_id":"6472b549-1ba1-45a2-94f1-5c5b1c15160e","connection_id":null,"correlation_id":"019e807a-ec3a-7000-8fd3-dbc1cdb3af22"}');
INSERT INTO hookspin.finished (id, event_id, subscription_id, finished_at, ending, attempt_count, replay_count, workspace_id) VALUES
	('019e807a-ec00-7000-840b-80c8acb6717c', '019e807a-ec00-7000-84ff-2f198c8f703b', '941601a3-930d-479d-a8ca-34af50f4fb4b', '2026-06-01 00:00:00+00', 'delivered', 1, 0, 'rotating'),
	('019e807a-ec13-7000-a6b1-34308673a1a0', '019e807a-ec13-7000-a6b9-be8f86ac429d', '39502498-0a09-4bac-807a-b67464a97bcf', '2026-06-01 00:00:00.051+00', 'subscription_deleted', 0, 0, 'deleted'),
	('019e807a-ec14-7000-9c40-db4b00b0c0e3', '019e807a-ec14-7000-9cec-5db6e7cc0767', '39502498-0a09-4bac-807a-b67464a97bcf', '2026-06-01 00:00:00.051+00', 'subscription_deleted', 0, 0, 'deleted'),
	('019e807a-ec15-7000-9e58-aa0c046832d1', '019e807a-ec15-7000-9ee7-f0b1190bac4e', '39502498-0a09-4bac-807a-b67464a97bcf', '2026-06-01 00:00:00.051+00', 'subscription_deleted', 0, 0, 'deleted'),
	('019e807a-ec0a-7000-8292-80226ddf18b4', '019e807a-ec0a-7000-8272-964680a7c486', '70cccc5e-9ee6-40ca-a878-14875378aa34', '2026-06-01 00:00:00.051+00', 'subscription_disabled', 0, 0, 'disabled'),
	('019e807a-ec0b-7000-a30c-aa36e0e5ef0f', '019e807a-ec0b-7000-a3cc-6bd463e9b92c', '70cccc5e-9ee6-40ca-a878-14875378aa34', '2026-06-01 00:00:00.051+00', 'subscription_disabled', 0, 0, 'disabled'),
	('019e807a-ec0c-7000-8853-31f00665d5ea', '019e807a-ec0c-7000-8842-1f5fada84bda', '70cccc5e-9ee6-40ca-a878-14875378aa34', '2026-06-01 00:00:00.051+00', 'subscription_disabled', 0, 0, 'disabled'),
	('019e807a-ec19-7000-ae0a-be6775f28894', '019e807a-ec19-7000-ae24-c80b7d63b46c', '5a1b75da-256d-4fae-9939-cfb0510e9443', '2026-06-01 00:00:00.051+00', 'delivered', 1, 0, 'limited'),
	('019e807a-ec10-7000-9e8b-1d6b7d2a4275', '019e807a-ec10-7000-9ec8-a8ef674a3cdc', '941601a3-930d-479d-a8ca-34af50f4fb4b', '2026-06-01 00:00:00.051+00', 'delivered', 1, 0, 'rotating'),
	('019e807a-ec11-7000-be29-05819d1100bd', '019e807a-ec11-7000-beb1-90f3d1ef3c70', '941601a3-930d-479d-a8ca-34af50f4fb4b', '2026-06-01 00:00:00.051+00', 'delivered', 1, 0, 'rotating'),
	('019e807a-ec12-7000-9357-c8b6e29ac835', '019e807a-ec12-7000-93e4-562939462d4c', '941601a3-930d-479d-a8ca-34af50f4fb4b', '2026-06-01 00:00:00.051+00', 'delivered', 1, 0, 'rotating'),
	('019e807a-ec1a-7000-a168-75a9fd443101', '019e807a-ec1a-7000-a1e0-f2891ee67ac1', '5a1b75da-256d-4fae-9939-cfb0510e9443', '2026-06-01 00:00:00.051+00', 'delivered', 1, 0, 'limited'),
	('019e807a-ec0d-7000-b0cc-77923ffc368d', '019e807a-ec0d-7000-b0bc-dbfbc7090674', '71468818-e270-4fed-8bad-9fd2a2e77461', '2026-06-01 00:00:00.051+00', 'exhausted', 1, 0, 'exhausted'),
	('019e807a-ec0e-7000-9186-1859d096dd26', '019e807a-ec0e-7000-915f-a1eb9cebbedc', '71468818-e270-4fed-8bad-9fd2a2e77461', '2026-06-01 00:00:00.051+00', 'exhausted', 1, 0, 'exhausted'),
	('019e807a-ec0f-7000-8b8b-c70a7057c63c', '019e807a-ec0f-7000-8b14-820daa7b6687', '71468818-e270-4fed-8bad-9fd2a2e77461', '2026-06-01 00:00:00.051+00', 'exhausted', 1, 0, 'exhausted'),
	('019e807a-ec16-7000-9d46-fcaf699f7d92', '019e807a-ec16-7000-9d84-a0403bcaac89', '8cfff9fd-d178-4e69-9ad5-2b577b927f11', '2026-06-01 00:00:00.051+00', 'exhausted', 1, 0, 'replayed'),
	('019e807a-ec17-7000-8cca-b4623b717839', '019e807a-ec17-7000-8c0d-742e5a578e49', '8cfff9fd-d178-4e69-9ad5-2b577b927f11', '2026-06-01 00:00:00.051+00', 'exhausted', 1, 0, 'replayed'),
	('019e807a-ec06-7000-b899-5b57a761e575', '019e807a-ec06-7000-b8a3-56635ec1550c', '07425136-9743-4b89-9f2b-e76cd0ed5685', '2026-06-01 00:00:00.054+00', 'cancel_requested', 0, 0, 'paused');
INSERT INTO hookspin.subscriptions (id, workspace_id, contract, state, url, description, event_types, event_patterns, ordered, wait_seconds, max_in_flight, rate_count, rate_seconds, capture_responses, sealed_headers, header_names, connection_id, agent_id, filter_executor, disabled_reason, disabled_at, created_at, updated_at) VALUES
	('71468818-e270-4fed-8bad-9fd2a2e77461', 'exhausted', 'standard', 'active', 'http://127.0.0.1:41885/exhausted', '', NULL, NULL, false, '{}', NULL, NULL, NULL, true, NULL, '{}', NULL, NULL, true, NULL, NULL, '2026-06-01 00:00:00+00', '2026-06-01 00:00:00+00'),
	('8cfff9fd-d178-4e69-9ad5-2b577b927f11', 'replayed', 'standard', 'active', 'http://127.0.0.1:41885/replayed', '', NULL, NULL, false, '{}', NULL, NULL, NULL, false, NULL, '{}', NULL, NULL, true, NULL, NULL, '2026-06-01 00:00:00+00', '2026-06-01 00:00:00+00'),
	('a580a431-2c0f-4766-9b0c-5cdcca483bb2', 'ordered', 'standard', 'active', 'http://127.0.0.1:41885/ordered', '', NULL, NULL, true, '{3600}', NULL, NULL, NULL, false, NULL, '{}', NULL, NULL, true, NULL, NULL, '2026-06-01 00:00:00+00', '2026-06-01 00:00:00+00'),
	('5a1b75da-256d-4fae-9939-cfb0510e9443', 'limited', 'standard', 'active', 'http://127.0.0.1:41885/limited', '', NULL, NULL, false, NULL, NULL, 2, 600, false, NULL, '{}', NULL, NULL, true, NULL, NULL, '2026-06-01 00:00:00+00', '2026-06-01 00:00:00+00'),
	('263c9b23-0bb9-43c2-b4fd-a6e86b7dc3ef', 'broken', 'standard', 'active', 'http://127.0.0.1:41885/broken', '', NULL, NULL, false, '{3600}', 1, NULL, NULL, false, NULL, '{}', NULL, NULL, true, NULL, NULL, '2026-06-01 00:00:00+00', '2026-06-01 00:00:00+00'),
	('e2fd2062-a8c7-4530-ab16-be414a1a7f62', 'leased', 'standard', 'active', 'http://127.0.0.1:41885/leased', '', NULL, NULL, false, NULL, NULL, NULL, NULL, false, NULL, '{}', NULL, NULL, true, NULL, NULL, '2026-06-01 00:00:00+00', '2026-06-01 00:00:00+00'),
	('201d9123-6c2d-498a-a070-342ac1a9b368', 'ready', 'standard', 'active', 'http://127.0.0.1:41885/ready', '', NULL, NULL, false, NULL, NULL, NULL, NULL, false, NULL, '{}', NULL, NULL, true, NULL, NULL, '2026-06-01 00:00:00+00', '2026-06-01 00:00:00+00'),
	('04bee228-f72b-4b48-a477-7bfa0c83b43b', '0edb5f37-eda7-4d88-b871-5d266b16b765', 'automcp', 'active', 'http://127.0.0.1:41885/automcp', '', NULL, NULL, false, NULL, NULL, NULL, NULL, false, NULL, '{}', NULL, NULL, true, NULL, NULL, '2026-06-01 00:00:00+00', '2026-06-01 00:00:00+00'),
	('7f00b614-e194-430a-bcab-5fbf08d1f9a0', '0edb5f37-eda7-4d88-b871-5d266b16b765', 'hermes', 'active', 'http://127.0.0.1:41885/hermes', '', NULL, NULL, false, NULL, NULL, NULL, NULL, false, NULL, '{}', '1dd95f1f-4d62-43b7-b55d-76eedd48733b', 'e5aeb093-100f-418b-ad9d-d9dc507e18b3', true, NULL, NULL, '2026-06-01 00:00:00+00', '2026-06-01 00:00:00+00'),
	('941601a3-930d-479d-a8ca-34af50f4fb4b', 'rotating', 'standard', 'active', 'http://127.0.0.1:41885/rotating', 'Zoë''s', '{test.event}', '{test.event}', false, NULL, NULL, NULL, NULL, false, '0a2ee4663405.mPtCxgdGcfRgld1Z8JnLZHyqzrWzYVyYBqKJfCzZX0h163z875v6ya9FrnTe0524wvYNSqL4R51VdYD0v6M5jQ', '{x-token}', NULL, NULL, true, NULL, NULL, '2026-06-01 00:00:00+00', '2026-06-01 00:00:00+00'),
	('07425136-9743-4b89-9f2b-e76cd0ed5685', 'paused', 'standard', 'paused', 'http://127.0.0.1:41885/paused', '', NULL, NULL, false, NULL, NULL, NULL, NULL, false, NULL, '{}', NULL, NULL, true, NULL, NULL, '2026-06-01 00:00:00+00', '2026-06-01 00:00:00+00'),
	('70cccc5e-9ee6-40ca-a878-14875378aa34', 'disabled', 'standard', 'disabled', 'http://127.0.0.1:41885/disabled', '', NULL, NULL, false, NULL, NULL, NULL, NULL, false, NULL, '{}', NULL, NULL, true, 'requested', '2026-06-01 00:00:00.05+00', '2026-06-01 00:00:00+00', '2026-06-01 00:00:00.05+00'),
	('39502498-0a09-4bac-807a-b67464a97bcf', 'deleted', 'standard', 'deleted', 'http://127.0.0.1:41885/deleted', '', NULL, NULL, false, NULL, NULL, NULL, NULL, false, NULL, '{}', NULL, NULL, true, NULL, NULL, '2026-06-01 00:00:00+00', '2026-06-01 00:00:00.051+00'),
	('8d92c501-7118-4379-9ea5-d6dbbb054c34', 'resumed', 'standard', 'active', 'http://127.0.0.1:41885/resumed', '', NULL, NULL, false, NULL, NULL, NULL, NULL, false, NULL, '{}', NULL, NULL, true, NULL, NULL, '2026-06-01 00:00:00+00', '2026-06-01 00:00:00.054+00');
INSERT INTO hookspin.former_filters (subscription_id, replaced_at, event_patterns) VALUES
	('941601a3-930d-479d-a8ca-34af50f4fb4b', '2026-06-01 00:00:00+00', '{test.%}');
INSERT INTO hookspin.grants (workspace_id, connection_id, agent_id) VALUES
	('0edb5f37-eda7-4d88-b871-5d266b16b765', '1dd95f1f-4d62-43b7-b55d-76eedd48733b', 'e5aeb093-100f-418b-ad9d-d9dc507e18b3');
INSERT INTO hookspin.lanes (subscription_id, in_flight, share, answered_at, resume_id, rewound_at, claimed_at, claimed_counts, failures, failing_since, failed_at, last_category, last_status, probe_at) VALUES
	('07425136-9743-4b89-9f2b-e76cd0ed5685', 0, 4, NULL, NULL, NULL, '{}', '{}', 0, NULL, NULL, NULL, NULL, NULL),
	('70cccc5e-9ee6-40ca-a878-14875378aa34', 0, 4, NULL, NULL, NULL, '{}', '{}', 0, NULL, NULL, NULL, NULL, NULL),
	('39502498-0a09-4bac-807a-b67464a97bcf', 0, 4, NULL, NULL, NULL, '{}', '{}', 0, NULL, NULL, NULL, NULL, NULL),
	('201d9123-6c2d-498a-a070-342ac1a9b368', 0, 4, NULL, NULL, NULL, '{}', '{}', 0, NULL, NULL, NULL, NULL, NULL),
	('7f00b614-e194-430a-bcab-5fbf08d1f9a0', 0, 4, '2026-06-01 00:00:00.051+00', NULL, NULL, '{"2026-06-01 00:00:00.051+00"}', '{1}', 1, '2026-06-01 00:00:00.051+00', '2026-06-01 00:00:00.051+00', 'http_error', 500, NULL),
	('71468818-e270-4fed-8bad-9fd2a2e77461', 0, 6, '2026-06-01 00:00:00.051+00', NULL, NULL, '{}', '{}', 3, '2026-06-01 00:00:00.051+00', '2026-06-01 00:00:00.051+00', 'http_error', 500, NULL),
	('941601a3-930d-479d-a8ca-34af50f4fb4b', 0, 6, '2026-06-01 00:00:00.051+00', NULL, NULL, '{}', '{}', 0, NULL, NULL, NULL, NULL, NULL),
	('5a1b75da-256d-4fae-9939-cfb0510e9443', 0, 4, '2026-06-01 00:00:00.051+00', NULL, NULL, '{"2026-06-01 00:00:00.051+00"}', '{2}', 0, NULL, NULL, NULL, NULL, NULL),
	('a580a431-2c0f-4766-9b0c-5cdcca483bb2', 0, 4, '2026-06-01 00:00:00.051+00', NULL, NULL, '{}', '{}', 1, '2026-06-01 00:00:00.051+00', '2026-06-01 00:00:00.051+00', 'http_error', 500, NULL),
	('8cfff9fd-d178-4e69-9ad5-2b577b927f11', 0, 6, '2026-06-01 00:00:00.051+00', NULL, NULL, '{}', '{}', 3, '2026-06-01 00:00:00.051+00', '2026-06-01 00:00:00.051+00', 'http_error', 500, NULL),
	('04bee228-f72b-4b48-a477-7bfa0c83b43b', 0, 4, '2026-06-01 00:00:00.051+00', NULL, NULL, '{}', '{}', 1, '2026-06-01 00:00:00.051+00', '2026-06-01 00:00:00.051+00', 'http_error', 500, NULL),
	('263c9b23-0bb9-43c2-b4fd-a6e86b7dc3ef', 0, 4, '2026-06-01 00:00:00.051+00', NULL, NULL, '{}', '{}', 20, '2026-06-01 00:00:00.051+00', '2026-06-01 00:00:00.051+00', 'http_error', 500, '2026-06-01 00:00:05.051+00'),
	('e2fd2062-a8c7-4530-ab16-be414a1a7f62', 3, 4, NULL, NULL, NULL, '{}', '{}', 0, NULL, NULL, NULL, NULL, NULL),
	('8d92c501-7118-4379-9ea5-d6dbbb054c34', 0, 4, NULL, NULL, NULL, '{}', '{}', 0, NULL, NULL, NULL, NULL, NULL);
INSERT INTO hookspin.members (workspace_id, user_id, role) VALUES
	('0edb5f37-eda7-4d88-b871-5d266b16b765', '6472b549-1ba1-45a2-94f1-5c5b1c15160e', 'admin'),
	('0edb5f37-eda7-4d88-b871-5d266b16b765', 'a25ca263-d2fe-4bd8-ab3b-0045916a8fc3', 'member');
INSERT INTO hookspin.migrations (version, applied_at) VALUES
	(1, '2027-01-01 23:55:43.089509+00'),
	(2, '2027-01-01 23:55:43.089509+00'),
	(3, '2027-01-01 23:55:43.089509+00');
INSERT INTO hookspin.outages (subscription_id, began_at, ended_at) VALUES
	('70cccc5e-9ee6-40ca-a878-14875378aa34', '2026-06-01 00:00:00.05+00', NULL);
INSERT INTO hookspin.queue (id, event_id, subscription_id, due_at, cycle_started_at, stage, attempt_count, cycle_attempts, slots, replay_count, cancel_requested, is_test, workspace_id, lease, leased_at, ordering_key, "position") VALUES
	('019e807a-ec01-7000-8d87-b81f7c2bd8ac', '019e807a-ec01-7000-8dd7-0bf8fe6ddca2', '8d92c501-7118-4379-9ea5-d6dbbb054c34', '2026-06-01 00:00:00.001+00', '2026-06-01 00:00:00.001+00', 'held', 0, 0, 1, 0, false, false, 'resumed', NULL, NULL, NULL, NULL),
	('019e807a-ec02-7000-9df6-bd277949fc86', '019e807a-ec02-7000-9de0-9749b24d837f', '8d92c501-7118-4379-9ea5-d6dbbb054c34', '2026-06-01 00:00:00.002+00', '2026-06-01 00:00:00.002+00', 'held', 0, 0, 1, 0, false, false, 'resumed', NULL, NULL, NULL, NULL),
	('019e807a-ec03-7000-a244-d4d8f55e6b0e', '019e807a-ec03-7000-a248-116e9b238d1a', '8d92c501-7118-4379-9ea5-d6dbbb054c34', '2026-06-01 00:00:00.003+00', '2026-06-01 00:00:00.003+00', 'held', 0, 0, 1, 0, false, false, 'resumed', NULL, NULL, NULL, NULL),
	('019e807a-ec04-7000-aa49-cb1026436442', '019e807a-ec04-7000-aa25-49a8b02c5b51', '07425136-9743-4b89-9f2b-e76cd0ed5685', '2026-06-01 00:00:00.004+00', '2026-06-01 00:00:00.004+00', 'held', 0, 0, 1, 0, false, false, 'paused', NULL, NULL, NULL, NULL),
	('019e807a-ec05-7000-8e1c-aea6cda5231b', '019e807a-ec05-7000-8e7c-0095f8ffdc1a', '07425136-9743-4b89-9f2b-e76cd0ed5685', '2026-06-01 00:00:00.005+00', '2026-06-01 00:00:00.005+00', 'held', 0, 0, 1, 0, false, false, 'paused', NULL, NULL, NULL, NULL),
	('019e807a-ec08-7000-a600-3c142c256416', '019e807a-ec08-7000-a6a3-c21193c2f0b4', 'a580a431-2c0f-4766-9b0c-5cdcca483bb2', '2026-06-01 00:00:00.008+00', '2026-06-01 00:00:00.008+00', 'blocked', 0, 0, 1, 0, false, false, 'ordered', NULL, NULL, 'a', 2),
	('019e807a-ec09-7000-8590-62ee5bd39956', '019e807a-ec09-7000-8527-ef881f621453', 'a580a431-2c0f-4766-9b0c-5cdcca483bb2', '2026-06-01 00:00:00.009+00', '2026-06-01 00:00:00.009+00', 'blocked', 0, 0, 1, 0, false, false, 'ordered', NULL, NULL, 'a', 3),
	('019e807a-ec1b-7000-8f69-9b8cb0d60494', '019e807a-ec1b-7000-8f6e-0ef6a90b3e25', '5a1b75da-256d-4fae-9939-cfb0510e9443', '2026-06-01 00:00:00.027+00', '2026-06-01 00:00:00.027+00', 'held', 0, 0, 1, 0, false, false, 'limited', NULL, NULL, NULL, NULL),
	('019e807a-ec1d-7000-a197-b2460453bc35', '019e807a-ec1d-7000-a163-0269d5681ff4', '263c9b23-0bb9-43c2-b4fd-a6e86b7dc3ef', '2026-06-01 01:00:03.186761+00', '2026-06-01 00:00:00.029+00', 'waiting', 1, 1, 1, 0, false, false, 'broken', NULL, NULL, NULL, NULL),
	('019e807a-ec1e-7000-90dc-7f69172ad37c', '019e807a-ec1e-7000-90dd-2d032c3ea7ff', '263c9b23-0bb9-43c2-b4fd-a6e86b7dc3ef', '2026-06-01 01:00:07.347515+00', '2026-06-01 00:00:00.03+00', 'waiting', 1, 1, 1, 0, false, false, 'broken', NULL, NULL, NULL, NULL),
	('019e807a-ec1f-7000-bd4f-e5d9e4120a7b', '019e807a-ec1f-7000-bdbf-e7e583ba2050', '263c9b23-0bb9-43c2-b4fd-a6e86b7dc3ef', '2026-06-01 01:04:32.797606+00', '2026-06-01 00:00:00.031+00', 'waiting', 1, 1, 1, 0, false, false, 'broken', NULL, NULL, NULL, NULL),
	('019e807a-ec20-7000-87f1-061193a76a55', '019e807a-ec20-7000-87ea-6eb2813ee9ce', '263c9b23-0bb9-43c2-b4fd-a6e86b7dc3ef', '2026-06-01 01:05:52.376751+00', '2026-06-01 00:00:00.032+00', 'waiting', 1, 1, 1, 0, false, false, 'broken', NULL, NULL, NULL, NULL),
	('019e807a-ec21-7000-9132-759a36270b7e', '019e807a-ec21-7000-9131-081de6f07c89', '263c9b23-0bb9-43c2-b4fd-a6e86b7dc3ef', '2026-06-01 01:05:32.798757+00', '2026-06-01 00:00:00.033+00', 'waiting', 1, 1, 1, 0, false, false, 'broken', NULL, NULL, NULL, NULL),
	('019e807a-ec22-7000-a94a-b91e372e89ed', '019e807a-ec22-7000-a9ad-749b65d9b543', '263c9b23-0bb9-43c2-b4fd-a6e86b7dc3ef', '2026-06-01 01:05:09.445272+00', '2026-06-01 00:00:00.034+00', 'waiting', 1, 1, 1, 0, false, false, 'broken', NULL, NULL, NULL, NULL),
	('019e807a-ec23-7000-ae89-e0d433097365', '019e807a-ec23-7000-ae3b-f7da0901fbbf', '263c9b23-0bb9-43c2-b4fd-a6e86b7dc3ef', '2026-06-01 01:03:28.017597+00', '2026-06-01 00:00:00.035+00', 'waiting', 1, 1, 1, 0, false, false, 'broken', NULL, NULL, NULL, NULL),
	('019e807a-ec24-7000-b728-9320049dd492', '019e807a-ec24-7000-b740-9d4f04baf11f', '263c9b23-0bb9-43c2-b4fd-a6e86b7dc3ef', '2026-06-01 01:05:24.770787+00', '2026-06-01 00:00:00.036+00', 'waiting', 1, 1, 1, 0, false, false, 'broken', NULL, NULL, NULL, NULL),
	('019e807a-ec25-7000-a8c7-040ebb50ed88', '019e807a-ec25-7000-a8e9-6df30e4a334c', '263c9b23-0bb9-43c2-b4fd-a6e86b7dc3ef', '2026-06-01 01:02:26.952273+00', '2026-06-01 00:00:00.037+00', 'waiting', 1, 1, 1, 0, false, false, 'broken', NULL, NULL, NULL, NULL),
	('019e807a-ec26-7000-ab81-4bf67f3b8e0b', '019e807a-ec26-7000-ab14-d7f1eb98c336', '263c9b23-0bb9-43c2-b4fd-a6e86b7dc3ef', '2026-06-01 01:01:16.866152+00', '2026-06-01 00:00:00.038+00', 'waiting', 1, 1, 1, 0, false, false, 'broken', NULL, NULL, NULL, NULL),
	('019e807a-ec27-7000-af47-ca827bf6f909', '019e807a-ec27-7000-af58-7885fc557b01', '263c9b23-0bb9-43c2-b4fd-a6e86b7dc3ef', '2026-06-01 01:05:40.547273+00', '2026-06-01 00:00:00.039+00', 'waiting', 1, 1, 1, 0, false, false, 'broken', NULL, NULL, NULL, NULL),
	('019e807a-ec28-7000-9aa6-8c83bcc90005', '019e807a-ec28-7000-9a59-7727fc61c1b8', '263c9b23-0bb9-43c2-b4fd-a6e86b7dc3ef', '2026-06-01 01:04:59.563362+00', '2026-06-01 00:00:00.04+00', 'waiting', 1, 1, 1, 0, false, false, 'broken', NULL, NULL, NULL, NULL),
	('019e807a-ec29-7000-9138-893f8db9c35b', '019e807a-ec29-7000-9125-327c6b48e287', '263c9b23-0bb9-43c2-b4fd-a6e86b7dc3ef', '2026-06-01 01:02:40.872416+00', '2026-06-01 00:00:00.041+00', 'waiting', 1, 1, 1, 0, false, false, 'broken', NULL, NULL, NULL, NULL),
	('019e807a-ec2a-7000-b7d8-518653a5ade4', '019e807a-ec2a-7000-b78a-969573fdba1a', '263c9b23-0bb9-43c2-b4fd-a6e86b7dc3ef', '2026-06-01 01:00:23.980513+00', '2026-06-01 00:00:00.042+00', 'waiting', 1, 1, 1, 0, false, false, 'broken', NULL, NULL, NULL, NULL),
	('019e807a-ec2b-7000-b368-f35946031b3c', '019e807a-ec2b-7000-b310-8d63709fc138', '263c9b23-0bb9-43c2-b4fd-a6e86b7dc3ef', '2026-06-01 01:03:26.172432+00', '2026-06-01 00:00:00.043+00', 'waiting', 1, 1, 1, 0, false, false, 'broken', NULL, NULL, NULL, NULL),
	('019e807a-ec2c-7000-a4d5-bda0c4c7f6cb', '019e807a-ec2c-7000-a457-017846e50626', '263c9b23-0bb9-43c2-b4fd-a6e86b7dc3ef', '2026-06-01 01:01:40.878022+00', '2026-06-01 00:00:00.044+00', 'waiting', 1, 1, 1, 0, false, false, 'broken', NULL, NULL, NULL, NULL),
	('019e807a-ec2d-7000-bbaf-c9c92b75ffea', '019e807a-ec2d-7000-bb88-b24d04ea1747', '263c9b23-0bb9-43c2-b4fd-a6e86b7dc3ef', '2026-06-01 01:01:38.564107+00', '2026-06-01 00:00:00.045+00', 'waiting', 1, 1, 1, 0, false, false, 'broken', NULL, NULL, NULL, NULL),
	('019e807a-ec2e-7000-ad26-df10c8a419fa', '019e807a-ec2e-7000-adc0-5f4a007a493c', '263c9b23-0bb9-43c2-b4fd-a6e86b7dc3ef', '2026-06-01 01:01:26.663763+00', '2026-06-01 00:00:00.046+00', 'waiting', 1, 1, 1, 0, false, false, 'broken', NULL, NULL, NULL, NULL),
	('019e807a-ec2f-7000-a8ca-b4d17bad9c48', '019e807a-ec2f-7000-a818-c61517246bd9', '263c9b23-0bb9-43c2-b4fd-a6e86b7dc3ef', '2026-06-01 01:02:20.770142+00', '2026-06-01 00:00:00.047+00', 'waiting', 1, 1, 1, 0, false, false, 'broken', NULL, NULL, NULL, NULL),
	('019e807a-ec30-7000-b8a1-3bb31250ec94', '019e807a-ec30-7000-b82c-f0a0e1184fff', '263c9b23-0bb9-43c2-b4fd-a6e86b7dc3ef', '2026-06-01 00:00:00.048+00', '2026-06-01 00:00:00.048+00', 'held', 0, 0, 1, 0, false, false, 'broken', NULL, NULL, NULL, NULL),
	('019e807a-ec31-7000-9648-7c38856661cd', '019e807a-ec31-7000-96cc-c52bca6d7508', '263c9b23-0bb9-43c2-b4fd-a6e86b7dc3ef', '2026-06-01 00:00:00.049+00', '2026-06-01 00:00:00.049+00', 'held', 0, 0, 1, 0, false, false, 'broken', NULL, NULL, NULL, NULL),
	('019e807a-ec32-7000-a66a-bc266ce0ce2d', '019e807a-ec32-7000-a6ce-a66b96c26d13', '263c9b23-0bb9-43c2-b4fd-a6e86b7dc3ef', '2026-06-01 00:00:00.05+00', '2026-06-01 00:00:00.05+00', 'held', 0, 0, 1, 0, false, false, 'broken', NULL, NULL, NULL, NULL),
	('019e807a-ec34-7000-bf68-e50c342d8eb1', '019e807a-ec34-7000-bf43-7ecac52eb056', 'e2fd2062-a8c7-4530-ab16-be414a1a7f62', '2026-06-01 00:01:05.437459+00', '2026-06-01 00:00:00.052+00', 'leased', 1, 1, 1, 0, false, false, 'leased', '0afb8462-f716-413e-82ee-b44b107997e5', '2026-06-01 00:00:00.054+00', NULL, NULL),
	('019e807a-ec35-7000-84f5-bbe4d7c9cf95', '019e807a-ec35-7000-849c-0dbcfc19c8a5', 'e2fd2062-a8c7-4530-ab16-be414a1a7f62', '2026-06-01 00:01:05.360477+00', '2026-06-01 00:00:00.053+00', 'leased', 1, 1, 1, 0, false, false, 'leased', '0afb8462-f716-413e-82ee-b44b107997e5', '2026-06-01 00:00:00.054+00', NULL, NULL),
	('019e807a-ec18-7000-ac4e-316939c8ee7b', '019e807a-ec18-7000-ac81-f21d6803f2e9', '8cfff9fd-d178-4e69-9ad5-2b577b927f11', '2026-06-01 00:00:00.054+00', '2026-06-01 00:00:00.054+00', 'ready', 1, 0, 1, 1, false, false, 'replayed', NULL, NULL, NULL, NULL),
	('019e807a-ec36-7000-b5ff-7fed088b990b', '019e807a-ec36-7000-b5b7-9f62699f9872', 'e2fd2062-a8c7-4530-ab16-be414a1a7f62', '2026-06-01 00:01:05.534871+00', '2026-06-01 00:00:00.054+00', 'leased', 1, 1, 1, 0, true, false, 'leased', '0afb8462-f716-413e-82ee-b44b107997e5', '2026-06-01 00:00:00.054+00', NULL, NULL),
	('019e807a-ec37-7000-9e43-3ef106af63d7', '019e807a-ec37-7000-9ebc-ce1b59ef7a54', '201d9123-6c2d-498a-a070-342ac1a9b368', '2026-06-01 00:00:00.055+00', '2026-06-01 00:00:00.055+00', 'ready', 0, 0, 1, 0, false, false, 'ready', NULL, NULL, NULL, NULL),
	('019e807a-ec38-7000-818a-0f65f556609d', '019e807a-ec38-7000-81e3-13d64d84ae97', '201d9123-6c2d-498a-a070-342ac1a9b368', '2026-06-01 00:00:00.056+00', '2026-06-01 00:00:00.056+00', 'ready', 0, 0, 1, 0, false, false, 'ready', NULL, NULL, NULL, NULL),
	('019e807a-ec39-7000-b151-bae3e73835e9', '019e807a-ec39-7000-b1e9-159f82c4d351', '201d9123-6c2d-498a-a070-342ac1a9b368', '2026-06-01 00:00:00.057+00', '2026-06-01 00:00:00.057+00', 'ready', 0, 0, 1, 0, false, false, 'ready', NULL, NULL, NULL, NULL),
	('019e807a-ec3a-7000-9b3a-0a827ac59644', '019e807a-ec3a-7000-9b12-67495968606e', '941601a3-930d-479d-a8ca-34af50f4fb4b', '2026-06-01 00:00:00.058+00', '2026-06-01 00:00:00.058+00', 'ready', 0, 0, 1, 0, false, false, 'rotating', NULL, NULL, NULL, NULL),
	('019e807a-ec3a-7000-ab58-f7639de1297e', '019e807a-ec3a-7000-aba8-627e4f1eec70', '04bee228-f72b-4b48-a477-7bfa0c83b43b', '2026-06-01 00:00:00.058+00', '2026-06-01 00:00:00.058+00', 'ready', 0, 0, 1, 0, false, false, '0edb5f37-eda7-4d88-b871-5d266b16b765', NULL, NULL, NULL, NULL),
	('019e807a-ec3a-7000-8fdb-97e50eab05a8', '019e807a-ec3a-7000-8fd3-dbc1cdb3af22', '7f00b614-e194-430a-bcab-5fbf08d1f9a0', '2026-06-01 00:00:00.058+00', '2026-06-01 00:00:00.058+00', 'ready', 0, 0, 1, 0, false, false, '0edb5f37-eda7-4d88-b871-5d266b16b765', NULL, NULL, NULL, NULL),
	('019e807a-ec33-7000-8808-9335748a2371', '019e807a-ec33-7000-8817-cb72f164d52a', '7f00b614-e194-430a-bcab-5fbf08d1f9a0', '2026-06-01 00:00:30.051+00', '2026-06-01 00:00:00.051+00', 'waiting', 1, 1, 1, 0, false, false, '0edb5f37-eda7-4d88-b871-5d266b16b765', NULL, NULL, NULL, NULL),
	('019e807a-ec33-7000-9b29-c31abf8f8256', '019e807a-ec33-7000-9b46-c1d4ff182807', '04bee228-f72b-4b48-a477-7bfa0c83b43b', '2026-06-01 00:00:32.681735+00', '2026-06-01 00:00:00.051+00', 'waiting', 1, 1, 1, 0, false, false, '0edb5f37-eda7-4d88-b871-5d266b16b765', NULL, NULL, NULL, NULL),
	('019e807a-ec07-7000-b524-2ab89f5605a6', '019e807a-ec07-7000-b586-c768e2f00cf7', 'a580a431-2c0f-4766-9b0c-5cdcca483bb2', '2026-06-01 01:03:24.883937+00', '2026-06-01 00:00:00.007+00', 'waiting', 1, 1, 1, 0, false, false, 'ordered', NULL, NULL, 'a', 1),
	('019e807a-ec1c-7000-9616-3cba97d09f08', '019e807a-ec1c-7000-9653-d500a6332e17', '263c9b23-0bb9-43c2-b4fd-a6e86b7dc3ef', '2026-06-01 01:02:53.668352+00', '2026-06-01 00:00:00.028+00', 'waiting', 1, 1, 1, 0, false, false, 'broken', NULL, NULL, NULL, NULL);
INSERT INTO hookspin.replays (delivery_id, number, requested_at, requested_by) VALUES
	('019e807a-ec18-7000-ac4e-316939c8ee7b', 1, '2026-06-01 00:00:00.054+00', 'api');
INSERT INTO hookspin.retention (only_row, days, after_workspace_id, after_event_id, next_walk_at) VALUES
	(true, 3650, '', '00000000-0000-0000-0000-000000000000', '2026-06-01 00:05:00.054+00');
INSERT INTO hookspin.reviews (subscription_id, due_at) VALUES
	('5a1b75da-256d-4fae-9939-cfb0510e9443', '2026-06-01 00:10:00.051+00'),
	('263c9b23-0bb9-43c2-b4fd-a6e86b7dc3ef', '2026-06-01 00:00:05.051+00'),
	('8d92c501-7118-4379-9ea5-d6dbbb054c34', '2026-06-01 00:00:00.054+00'),
	('8d92c501-7118-4379-9ea5-d6dbbb054c34', '2026-06-01 00:00:00.054+00');
INSERT INTO hookspin.runs (id, started_at, seen_at, claiming_until, ended_at, swept_at, saturated_at, turn, claimed, succeeded, failed, duration_ms) VALUES
	('f9abbba1-f246-47d2-924e-94915177e735', '2026-06-01 00:00:00.054+00', '2026-06-01 00:00:00.054+00', '2026-05-31 23:59:59.804+00', NULL, '2026-06-01 00:00:00.054+00', NULL, '{"slots": 64, "bookmarks": {}, "workspace": "leased"}', 3, 0, 0, 0);
INSERT INTO hookspin.sealing_keys (id) VALUES
	('0a2ee4663405');
INSERT INTO hookspin.secrets (subscription_id, number, sealed, expires_at) OVERRIDING SYSTEM VALUE VALUES
	('71468818-e270-4fed-8bad-9fd2a2e77461', 2, '0a2ee4663405.WhQiqr2fIY0EHn1kROi+zfauDpjuVjnkU/EBtRWF7TgQb/B8Br+ci8LENx5snrehqtUHNNdPcBxD7F3cLNdomh9GMJAH9wvncpuSPHb8z/TtsNHGWe4e6+yr', NULL),
	('8cfff9fd-d178-4e69-9ad5-2b577b927f11', 3, '0a2ee4663405.89WM6Ntdpc899Utl33HPKeCsfnXF+otfTl6OlIOI8A/kc3zbFX6h5S3owclETmqw0oxUWVKtwGfO8ilmPq+F4dmlUlHoHRbtZRt4wMKaH5fn82rY32Bj8raM', NULL),
	('a580a431-2c0f-4766-9b0c-5cdcca483bb2', 4, '0a2ee4663405.Hp/h6i+XKb71GxbuT/dzOWHit5bU3uib1Kigvt6He0QVfsyIULUvsa9paMoDd5ugaTyxzoTvx0GY7J/iifnLW5whTb2DMQMlcsZgJFM8yxe/F/DzfsnEnQIS', NULL),
	('5a1b75da-256d-4fae-9939-cfb0510e9443', 5, '0a2ee4663405.Gb5UtFOEgNURo7PLkaicybMAvSeoCK5ImpmtGBdmmhMBV5MjMWkHRqJQDdqBjaYv8zbkTGm7hIKJPHuuXr/C5YiUZ224EtsCzwpZoqDe1Y6B4bvwICohGTg5', NULL),
	('263c9b23-0bb9-43c2-b4fd-a6e86b7dc3ef', 6, '0a2ee4663405.XAbiBC1enpFL/5vw1cNaahD+PpYJMdpmqM9fDdi6A+JXUDxp2vppqfDQn03tvnCZvrOfNYRlo4l4zqT3HwSuypwL22i5O7enl0ylDqMoaG296UaSzACLE4U8', NULL),
	('07425136-9743-4b89-9f2b-e76cd0ed5685', 7, '0a2ee4663405.aSKcjqkfVnKh76+5J9paQi7h3SiDNfrpuI4JS4KCW+lfCujeIyb9JBZmb9cwsG3DFZt6VbNuscEj3UzJVXVF2sp6WANb5sIcS3MUslb94bpajOT2pKs+KPyU', NULL),
	('8d92c501-7118-4379-9ea5-d6dbbb054c34', 8, '0a2ee4663405.6OPcclCSBq9FJJ+exfPf56pKlSiQKCyaY7OC2ILt7iVoC97lRS7nRFWvbBfGsDInV4K1hBHjLc3AfNhCJO3CJtAJsSy1bqYSl1qnQF+ZjyQs6AD8BrZh5w8j', NULL),
	('70cccc5e-9ee6-40ca-a878-14875378aa34', 9, '0a2ee4663405.XN8yDJd2w0Or+wlThC/BWXZtFq8Fmdj2g+3HqDjtuhOhKIsG0z1gE/h9FxZLMSsK1dj+1r0witd1nAO+mGW819MmKAKnB1IfdHscSXHh7j9Y8QFTQ2/pxdau', NULL),
	('e2fd2062-a8c7-4530-ab16-be414a1a7f62', 11, '0a2ee4663405.MtA9obGFKeKXc66aWUaqlkfPO5iTzCJZx9tc9HOYxJe2yfb7cR8+d0puMFJK+StpvKqg4GSwCeniP4zNaag+wOnrrkfhyhcTRRrTnWM+FvGXycAQzhKimpiX', NULL),
	('201d9123-6c2d-498a-a070-342ac1a9b368', 12, '0a2ee4663405.Np7uXbhTLp9HJilvTDZwNzC5Dm3cYj8g4VWQub2tsskvLOSHDBS28jGAA2HabHKTkZ4D8IRjbA4A4jfaKAzOLGyt9KDA3hi7PaYW7Ydxemut+dMW+lqSndfa', NULL),
	('04bee228-f72b-4b48-a477-7bfa0c83b43b', 13, '0a2ee4663405.cP/hWWhwwwFZkRgcqprFwwqONLnGSA1NJF9hI1RAVSECOWb7801+GGUZ4ouWeMZ0MM5b6qOJiQJ/n5v5fJVVoQ7AGxFEZaSoJQMKPgGow9hUL8nbQ4ydB4PgbjUg6H4EbNl1l+DdhHs', NULL),
	('7f00b614-e194-430a-bcab-5fbf08d1f9a0', 14, '0a2ee4663405.7SF6DNPbPBEAhwAtnJY+d26yWYVz37/xdGFw8iv6PYdeLcaK1aPOHmxckQdXIn22tz6pzA1yHook5F8qvHrBvnPivAxVr6ibYfh9S3qQrwyQfxE6', NULL),
	('941601a3-930d-479d-a8ca-34af50f4fb4b', 1, '0a2ee4663405.hDxKecpx3rJ4R0fm6MnpaU5C+II2/nQx3iZ+YNqWZRMOViqU9gcPVC70bOSs8RAc0OWXGmft+V0NTEpx3BVO8Ep6y9S4JPsPxKU+/IeeycpXDU5LiB5zGut5', '2026-06-02 00:00:00+00'),
	('941601a3-930d-479d-a8ca-34af50f4fb4b', 15, '0a2ee4663405.aPaHUDv34s/IHNZbP2v8vcmRBl4kL8qOqkqFCpbWxDVAVmw+Tkjm2ihwgpRPDArVP053lYdlyfrBvcigOw12TIVGSDZLpNGAi6UsJIv4CTasnld+vi96StuU', NULL);
INSERT INTO hookspin.totals (only_row, succeeded, failed, duration_ms) VALUES
	(true, 5, 29, 110);
SELECT pg_catalog.setval('hookspin.queue_positions', 3, true);
SELECT pg_catalog.setval('hookspin.secrets_number_seq', 15, true);
