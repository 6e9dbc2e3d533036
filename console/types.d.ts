// The parts of the API's answers that the console reads, and the shapes that its views share.

export interface Caller {
  kind: "api" | "operator" | "workspace";
  workspaceId: string | null;
  access: "read" | "manage" | null;
  expiresAt: string | null;
}

export interface List<Item> {
  data: Item[];
  nextCursor: string | null;
}

export interface Subscription {
  id: string;
  contract: string;
  url: string | null;
  pull: boolean;
  description: string;
  state: "active" | "paused" | "disabled";
  disabledReason: "requested" | "gone" | "failing" | null;
  eventTypes: string[] | null;
  ordered: boolean;
  headerNames: string[];
  retrySchedule: number[] | null;
  rateLimit: { count: number; perSeconds: number } | null;
  maxInFlight: number | null;
  captureResponses: boolean;
  failingSince: string | null;
  timeoutSeconds: number | null;
  batch: { maxEvents: number } | null;
  restingUntil: string | null;
  nextProbeAt: string | null;
  lastOutageSince: string | null;
  filter: object | null;
  template: string | null;
  secondSignature: { form: string; header: string } | null;
  requireVerification: boolean;
  verifiedAt: string | null;
  createdAt: string;
}

export interface SubscriptionSummary {
  url: string | null;
  description: string;
  deleted: boolean;
}

export interface SigningSecret {
  signatureAlgorithm: "hmac" | "ed25519";
  publicKey: string | null;
  expiresAt: string | null;
}

export interface Statistics {
  attempts: number;
  succeeded: number;
  since: string | null;
  medianMs: number | null;
  p95Ms: number | null;
}

export interface EventType {
  name: string;
  description: string;
  schema: unknown;
  example: unknown;
  deprecated: boolean;
}

export interface Outcome {
  subscriptionId: string;
  subscription: SubscriptionSummary;
  delivery: Delivery | null;
  whyNot: string | null;
}

export interface AuditEntry {
  id: string;
  at: string;
  action: string;
  caller: string;
  user: string | null;
  subscriptionId: string | null;
  details: { origin?: string; settings?: string[]; count?: number; reason?: string; deliveryId?: string };
}

export interface Workspace {
  id: string;
  subscriptions: number;
  failing: number;
  lastEventAt: string | null;
}

export interface Delivery {
  id: string;
  eventId: string;
  eventType: string;
  subscriptionId: string;
  subscription: SubscriptionSummary;
  state: "pending" | "processing" | "succeeded" | "failed" | "cancelled";
  reason: string | null;
  attemptCount: number;
  replayCount: number;
  nextAttemptAt: string | null;
  lastCategory: string | null;
  lastStatus: number | null;
  createdAt: string;
}

export interface Attempt {
  number: number;
  cycle: number;
  startedAt: string;
  durationMs: number | null;
  category: string | null;
  status: number | null;
  response: string | null;
  location: string | null;
  resends: number;
  url: string | null;
}

export interface StoredEvent {
  id: string;
  type: string;
  createdAt: string;
  idempotencyKey: string | null;
  orderingKey: string | null;
  payload: string | null;
}

export interface TestResult {
  deliveryId: string;
  succeeded: boolean;
  category: string | null;
  status: number | null;
  durationMs: number | null;
  error: string | null;
}

export interface Period {
  at: string;
  succeeded: number;
  failed: number;
  averageMs: number | null;
}

export interface FailingEndpoint {
  workspaceId: string;
  subscriptionId: string;
  origin: string | null;
  description: string;
  state: Subscription["state"];
  failuresInPeriod: number;
  failingSince: string | null;
  lastCategory: string | null;
  lastStatus: number | null;
}

export interface Overview {
  at: string;
  fault: { cause: string; message: string } | null;
  backlog: {
    due: number;
    oldestDueSeconds: number | null;
    inFlight: number;
    waiting: number;
    paused: number;
    rateLimited: number;
  };
  lastRun: { seenAt: string; claimed: number } | null;
  series: Period[];
  worstEndpoints: FailingEndpoint[];
}

export type Parameters = Record<string, string | number | null | undefined>;

export type Child = import("./vendor/preact.js").ComponentChildren;

/** What is remembered of an address, through refreshes and for coming back. */
export interface Place {
  address: string;
  /** What has been typed and not yet applied. */
  draft: import("./lib/controls.js").Draft;
  from?: { title: string; address: string };
  scroll?: number;
  focus?: string;
  /** The id of a list's first row. */
  topRow?: string;
  event?: StoredEvent;
}

/** What a view is given. */
export interface Page {
  caller: Caller;
  /** Empty on the operator's overview. */
  workspace: string;
  /** The API path of the workspace. */
  root: string;
  query: URLSearchParams;
  place: Place;
  canManage: boolean;
  isOperator: boolean;
  /** The address of a view, in this workspace unless the parameters name another. */
  link(view: string, parameters?: Parameters): string;
  /** These two throw `Abandoned` once the user has left the page. */
  whileHere<Value>(loading: Promise<Value>): Promise<Value>;
  refresh(): Promise<void>;
}

/** What a view returns. */
export interface Screen {
  title: string;
  draw(): Child;
  /** Asks to be loaded again after a while. */
  afterSeconds?: number;
  isFailure?: boolean;
}
