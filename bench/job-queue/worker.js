// Webhooks as plain jobs: Graphile Worker with its batching on, sending with undici. It keeps no
// history, and has no fairness or limits.
import { createHmac, randomBytes } from "node:crypto";
import { Logger, run, runMigrations } from "graphile-worker";
import { Agent, request } from "undici";

const IN_FLIGHT = 256;
const key = randomBytes(32);
const dispatcher = new Agent({ headersTimeout: 15_000, bodyTimeout: 15_000 });

async function send({ url, id, body }) {
  const timestamp = Math.floor(Date.now() / 1000);
  const signature = createHmac("sha256", key).update(`${id}.${timestamp}.${body}`).digest("base64");
  const response = await request(url, {
    dispatcher,
    method: "POST",
    headers: {
      "content-type": "application/json",
      "webhook-id": id,
      "webhook-timestamp": String(timestamp),
      "webhook-signature": `v1,${signature}`,
    },
    body,
  });
  await response.body.dump();
  if (response.statusCode >= 300) throw new Error(`the receiver answered ${response.statusCode}`);
}

const options = {
  connectionString: process.env.DATABASE_URL,
  // A log line for each job would slow it unfairly.
  logger: new Logger(() => (level, message) => {
    if (level === "error") console.error(message);
  }),
};

if (process.argv[2] === "migrate") {
  await runMigrations(options);
} else {
  await run({
    ...options,
    taskList: { send },
    preset: {
      worker: {
        concurrentJobs: IN_FLIGHT,
        localQueue: { size: 500 },
        completeJobBatchDelay: 0,
        failJobBatchDelay: 0,
      },
    },
  });
}
