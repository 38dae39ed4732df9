/** A number, or a name. The two never meet: 7 and "7" are different graphs. */
export type Graph = number | string;

/** An instant, or FQL's text for a time: "7d" (ago), "2026", "2026-03", "2026-03-01" or RFC 3339. */
export type When = Date | string;

export type Vector = readonly number[] | Float32Array | Float64Array;

export type Embedder = (text: string) => Vector | Promise<Vector>;

export interface ClientOptions {
  /** Defaults to the variable FRAISE_API_KEY, where there are variables. */
  apiKey?: string | undefined;
  /** The graph of calls that name none. */
  graph?: Graph | undefined;
  /** How long a request may take, waits asked for by `Retry-After` included. 30,000 by default. */
  timeoutMs?: number | undefined;
  /** Where a question's dates are read: an IANA name or an offset. The server's by default. */
  timezone?: string | undefined;
  /** Gives facts and questions vectors of your own. If it fails, they go without. */
  embedder?: Embedder | undefined;
  /** Told of queries that ran but may not be what was meant. `console.warn` by default. */
  onWarning?: ((message: string) => void) | undefined;
  fetch?: typeof fetch | undefined;
}

export interface CallOptions {
  timeoutMs?: number | undefined;
  signal?: AbortSignal | undefined;
}

export interface GraphOptions extends CallOptions {
  graph?: Graph | undefined;
}

export interface AddOptions extends GraphOptions {
  /** The conversation. "chat" by default. */
  thread?: string | undefined;
  /** Kept with each new turn. */
  meta?: Readonly<Record<string, unknown>> | undefined;
}

export interface GraphsOptions extends CallOptions {
  /** Only the graphs with such a name, where `*` is any text. */
  pattern?: string | undefined;
}

export interface QueryOptions extends CallOptions {
  /** The values of the statement's `$names`. */
  parameters?: Readonly<Record<string, unknown>> | undefined;
}

export interface FactOptions {
  graph?: Graph | undefined;
  topics?: readonly string[] | undefined;
  entities?: readonly string[] | undefined;
  /** A graph has one current fact for each key, so this supersedes that one. */
  key?: string | undefined;
  /** When it was said or happened. Now by default. */
  said?: When | undefined;
  /** Makes the fact the next turn of this conversation. */
  thread?: string | undefined;
  source?: string | undefined;
  /** The id of the fact that this one supersedes, or of several to merge into it. */
  replaces?: string | readonly string[] | undefined;
  /** Marks a standing rule, which every brief includes. `false` unpins it. */
  pin?: boolean | undefined;
  /** Forget it this long after the write, as in "30d". */
  ttl?: string | undefined;
  meta?: Readonly<Record<string, unknown>> | undefined;
  vector?: Vector | undefined;
  /** Force or skip the client's embedder. */
  embed?: boolean | undefined;
}

export interface RememberOptions extends FactOptions, CallOptions {}

export interface Fact extends FactOptions {
  value: string;
}

/** Anchors are OR within a kind and AND across kinds. Time is `[since, until)`. */
export interface ScopeOptions extends GraphOptions {
  topics?: readonly string[] | undefined;
  entities?: readonly string[] | undefined;
  id?: string | undefined;
  ids?: readonly string[] | undefined;
  key?: string | undefined;
  /** The name of the API key that wrote the fact. */
  author?: string | undefined;
  thread?: string | undefined;
  source?: string | undefined;
  since?: When | undefined;
  until?: When | undefined;
  /**
   * Only facts whose meta has each of these keys, with an equal value or one that passes a
   * comparison such as `{ $gte: 2 }`: $gt, $gte, $lt, $lte, $ne, $in, or $contains for a list.
   */
  meta?: Readonly<Record<string, unknown>> | undefined;
}

export interface RecallOptions extends ScopeOptions {
  /** List every fact, newest first. Go on with `after`. */
  all?: boolean | undefined;
  /** A whole question, as free text. */
  query?: string | undefined;
  /** Answer from the facts that were current then. */
  asof?: When | undefined;
  top?: number | undefined;
  /** 1 or 2 also reaches facts through shared anchors. */
  depth?: number | undefined;
  /** The most tokens of text to return. */
  budget?: number | undefined;
  /** Only the pinned facts. */
  pin?: boolean | undefined;
  /** Give each hit that is a turn up to this many turns `before` and `after` it. */
  around?: number | undefined;
  /** Up to 8 more graphs to search. Each hit then has `graph`. */
  also?: readonly Graph[] | undefined;
  /** Continue a listing from the hit with this id. */
  after?: string | undefined;
  vector?: Vector | undefined;
  /** Force or skip the client's embedder. */
  embed?: boolean | undefined;
}

/** The filters narrow everything but the pins. */
export interface BriefOptions extends ScopeOptions, Pick<RecallOptions, "asof" | "pin"> {
  /** A question, as free text. Without one, the brief tells what is known of the person. */
  query?: string | undefined;
  /** The most tokens that the whole text may take. 1,000 by default. */
  budget?: number | undefined;
  /** Up to 8 more graphs to read. */
  also?: readonly Graph[] | undefined;
}

export interface ForgetOptions extends ScopeOptions {
  /** Erase the whole graph, which must be named. `since`, `until`, `author` and `meta` narrow it. */
  all?: boolean | undefined;
}

export interface DescribeOptions extends ScopeOptions {
  top?: number | undefined;
}
