import type { Graph } from "./options.js";

/** One part of a hit's score. The parts sum to the score, and some are negative. */
export interface Contribution {
  source: string;
  score: number;
  /** The hit's place, from 0, by this part alone. */
  rank: number;
  count: number;
  /** For `graph` and `anchor`: the anchor, and how many facts it has. */
  via?: string;
  degree?: number;
}

export interface Hit {
  id: string;
  value: string;
  /** When it was said, in RFC 3339. */
  timestamp: string;
  score: number;
  topics: string[];
  entities: string[];
  thread?: string;
  source?: string;
  meta?: Record<string, unknown>;
  replacedBy?: string;
  key?: string;
  /** The name of the API key that wrote it. */
  author?: string;
  /** When a ttl or a retention policy erases it, in RFC 3339. */
  expires?: string;
  /** Of a turn. It rises along the thread. */
  place?: number;
  pinned?: boolean;
  /** The id of a later fact of its graph that may outdate it. */
  newer?: string;
  /** With `also`: the graph that it is from. */
  graph?: Graph;
  /** With `around`: the turns on each side of it, in their order. Left out if there are none. */
  before?: Turn[];
  after?: Turn[];
  /** Empty unless it came from `explain`. */
  contributions: Contribution[];
}

/** A turn that stands beside a hit. It has no score. */
export interface Turn
  extends Pick<Hit, "id" | "value" | "timestamp" | "topics" | "entities" | "source" | "meta">,
    Pick<Hit, "pinned" | "graph" | "author" | "expires"> {
  thread: string;
  place: number;
}

/** Text for a prompt, which is also its `toString()`, and the facts in it. */
export interface Brief {
  text: string;
  count: number;
  hits: Hit[];
  /** Whether the budget left something out. */
  truncated: boolean;
  /** Why the built-in model could not help, when it should have. */
  degraded?: string;
  toString(): string;
}

/** A current fact that a new one may have made stale. A long `value` is cut short. */
export type Similar = Pick<Hit, "id" | "value" | "timestamp">;

/** What `remember` gives when asked for `similar` facts. They come closest first. */
export interface Stored {
  id: string;
  similar: Similar[];
}

/** Hits, best first. It iterates over them. */
export interface RecallResult extends Iterable<Hit> {
  count: number;
  hits: Hit[];
  warnings: string[];
  /** Whether the graph holds nothing at all, as against nothing that matches. */
  empty: boolean;
  /** Whether a budget, or a listing's `top`, left hits out. */
  truncated: boolean;
  /** From `explain`: the rate that an anchor must beat to lend to its facts. */
  background?: number;
  /** Why the built-in model could not help, when it should have. */
  degraded?: string;
}

/** How many facts a forget would erase, and up to 100 of them. */
export interface ForgetPreview {
  total: number;
  hits: Hit[];
}

export interface Tally {
  value: string;
  facts: number;
}

export interface ThreadTally extends Tally {
  title: string;
  /** When its last turn was said, in RFC 3339. */
  last: string;
}

/** One version of a fact, with the field names of `fraise export`. Times are RFC 3339. */
export interface ExportedFact {
  id: string;
  text: string;
  said: string;
  [field: string]: unknown;
}

/** A graph's most used anchors and latest threads. `pending` facts are waiting for the built-in model. */
export interface Description {
  facts: number;
  pending: number;
  start: string | null;
  end: string | null;
  topics: Tally[];
  entities: Tally[];
  threads: ThreadTally[];
}

/** A numbered graph's size. Vertices are facts and anchors, and edges the links between them. */
export interface GraphStats {
  id: number;
  vertices: number;
  edges: number;
  nodes: number;
  vectors: number;
  forestEntries: number;
  relevance: string;
}

type SentHit = Pick<Hit, "id" | "value" | "timestamp" | "score"> &
  Partial<Hit> & { replaced_by?: string };

export interface SentResults {
  results: Pick<RecallResult, "count" | "background" | "degraded"> & {
    hits: SentHit[];
    truncated?: boolean;
    total?: number;
  };
  warnings?: string[];
}

export interface SentBrief {
  results: SentResults["results"] & { text: string };
}

export type SentStats = Pick<GraphStats, "id" | "nodes" | "vectors" | "relevance"> & {
  order: number;
  size: number;
  forest_entries: number;
};

/** `body` is undefined for a graph that holds nothing. */
export function readRecall(body: SentResults | undefined): RecallResult {
  const hits = (body?.results.hits ?? []).map(readHit);
  return {
    count: hits.length,
    truncated: false,
    ...body?.results,
    hits,
    warnings: body?.warnings ?? [],
    empty: body === undefined,
    [Symbol.iterator]: () => hits.values(),
  };
}

export function readBrief({ results }: SentBrief): Brief {
  const hits = results.hits.map(readHit);
  return { truncated: false, ...results, hits, toString: () => results.text };
}

export function readHit({ replaced_by: replacedBy, before, after, ...hit }: SentHit): Hit {
  return {
    topics: [],
    entities: [],
    contributions: [],
    ...hit,
    ...(replacedBy && { replacedBy }),
    ...(before?.length && { before: before.map(readTurn) }),
    ...(after?.length && { after: after.map(readTurn) }),
  };
}

/** The server leaves out an empty list of anchors. */
function readTurn({ topics = [], entities = [], ...turn }: Turn): Turn {
  return { ...turn, topics, entities };
}

export function readStats({ order, size, forest_entries, ...rest }: SentStats): GraphStats {
  return { ...rest, vertices: order, edges: size, forestEntries: forest_entries };
}
