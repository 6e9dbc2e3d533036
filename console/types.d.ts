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
  url: string;
  description: string | null;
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
  createdAt: string;
}

export interface Delivery {
  id: string;
  eventId: string;
  eventType: string;
  subscriptionId: string;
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
}

export interface StoredEvent {
  id: string;
  orderingKey: string | null;
  payload: string | null;
}

export interface TestResult {
  deliveryId: string;
  succeeded: boolean;
  category: string | null;
  status: number | null;
  durationMs: number | null;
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
  origin: string;
  state: Subscription["state"];
  failures: number;
  failingSince: string;
  lastCategory: string | null;
  lastStatus: number | null;
}

export interface Overview {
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

export type Child = Node | string | null | undefined | false | Child[];

/** What a view is given. */
export interface Page {
  caller: Caller;
  /** Empty on the operator's overview. */
  workspace: string;
  /** The API path of the workspace. */
  root: string;
  query: URLSearchParams;
  /** The address of a view, in this workspace unless the parameters name another. */
  link(view: string, parameters?: Parameters): string;
  refresh(): Promise<void>;
}

/** What a view returns. */
export interface Screen {
  title: string;
  content: Child;
  /** Asks to be loaded again after a while, and drawn again if `data` has changed by then. */
  live?: { afterSeconds: number; data: unknown };
}
