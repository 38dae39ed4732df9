import { FraiseAPIError, FraiseError, FraiseQueryError } from "./errors.js";
import {
  checkNames,
  flag,
  graphName,
  matches,
  numbers,
  question,
  quote,
  selects,
  statement,
  term,
  text,
  texts,
  wellFormed,
} from "./fql.js";
import { encode, Http, json, type Request } from "./http.js";
import type {
  AddOptions,
  BriefOptions,
  CallOptions,
  ClientOptions,
  DescribeOptions,
  Embedder,
  Fact,
  FactOptions,
  ForgetOptions,
  Graph,
  GraphOptions,
  GraphsOptions,
  QueryOptions,
  RecallOptions,
  RememberOptions,
  ScopeOptions,
} from "./options.js";
import {
  type Brief,
  type Description,
  type ExportedFact,
  type ForgetPreview,
  type GraphStats,
  type RecallResult,
  readBrief,
  readRecall,
  readStats,
  type SentBrief,
  type SentResults,
  type SentStats,
  type Similar,
  type Stored,
} from "./results.js";

type Keywords = string | readonly string[];
type Remembering = RememberOptions & { similar?: boolean | undefined };
type GraphsPage = { graphs: { id: Graph }[]; truncated?: boolean };
type Message = Record<string, unknown>;
type Warned = { warnings?: string[] };

const QUERY_PATH = "/api/v1/q";
const BATCH = 1000;
// The server's default limit on a body, less room for what surrounds the queries.
const BATCH_BYTES = 2 ** 20 - 64;
const READS = /^\s*(recall|brief|explain|describe)/;
const UNSPOKEN = /^(system|developer|tool|function|reasoning|\w+_call(_output)?)$/i;
const CALL = ["timeoutMs", "signal"];
const IN_GRAPH = ["graph", ...CALL];
const FACT = ["graph", "meta", "vector", "embed"];
const CLIENT = ["apiKey", "graph", "timeoutMs", "timezone", "embedder", "onWarning", "fetch"];

/**
 * A memory on a server. Each clause of FQL is an option.
 *
 * Arguments that cannot be written as FQL reject with FraiseQueryError, and the database's
 * refusals with FraiseAPIError. A write whose answer is lost is never sent again: it rejects with
 * FraiseError, and may or may not have been stored.
 */
export class FraiseClient {
  readonly baseUrl: string;
  readonly #http: Http;
  readonly #graph: Graph | undefined;
  readonly #timezone: string | undefined;
  readonly #embedder: Embedder | undefined;
  readonly #warn: (message: string) => void;

  constructor(baseUrl = "http://localhost:9876", options: ClientOptions = {}) {
    checkNames("FraiseClient", options, CLIENT);
    if (options.graph != null) graphName(options.graph);
    this.#http = new Http(baseUrl, options);
    this.baseUrl = this.#http.baseUrl;
    this.#graph = options.graph;
    this.#timezone = options.timezone == null ? undefined : text(options.timezone, "timezone");
    this.#embedder = options.embedder;
    this.#warn = options.onWarning ?? ((message) => console.warn(`fraise: ${message}`));
  }

  /** Store a fact, and return its id with the current facts that it may have made stale. */
  remember(value: string, options: RememberOptions & { similar: true }): Promise<Stored>;
  /** Store a fact, and return its id once it is durable. The same text again makes no copy. */
  remember(value: string, options?: RememberOptions): Promise<string>;
  async remember(value: string, options: Remembering = {}): Promise<string | Stored> {
    const body = await this.#remembering(value, options, [...FACT, ...CALL, "similar"]);
    const request = { path: QUERY_PATH, body, reads: false };
    const { id, similar = [] } = await this.#answer<{ id: string; similar?: Similar[] }>(
      request,
      options,
    );
    return options.similar ? { id, similar } : id;
  }

  /**
   * Store facts in order, and return their ids. Up to 1,000 and 1 MiB are stored all or nothing.
   * More go as several such batches, and an error says how many were stored before it.
   */
  async rememberMany(
    facts: Iterable<string | Fact>,
    options: GraphOptions = {},
  ): Promise<string[]> {
    checkNames("rememberMany", options, IN_GRAPH);
    if (typeof facts !== "object" || typeof facts?.[Symbol.iterator] !== "function") {
      throw new FraiseQueryError("rememberMany takes an array of facts; for one, use remember");
    }
    const queries: string[] = [];
    for (const fact of facts) {
      const { value, ...rest }: Fact = typeof fact === "string" ? { value: fact } : { ...fact };
      const graph = rest.graph ?? options.graph;
      queries.push(await this.#remembering(value, { ...rest, graph }, FACT));
    }
    const ids: string[] = [];
    for (const batch of batches(queries)) {
      const request = { path: "/api/v1/batch", body: `{"queries":[${batch}]}`, reads: false };
      try {
        const body = await this.#answer<{ results: (Warned & { id: string })[] }>(request, options);
        ids.push(...body.results.map((result) => this.#warned(result).id));
      } catch (error) {
        if (ids.length && error instanceof FraiseError) {
          const stored = `the first ${ids.length} facts are stored, and the next batch failed`;
          error.message = `${stored}: ${error.message}`;
        }
        throw error;
      }
    }
    return ids;
  }

  /**
   * Store a chat's OpenAI- or Anthropic-shaped messages as turns, and return the new ids. Send the
   * whole conversation or only its end: turns that the thread has had are skipped.
   */
  async add(messages: readonly object[], options: AddOptions = {}): Promise<string[]> {
    checkNames("add", options, ["thread", "meta", ...IN_GRAPH]);
    if (!Array.isArray(messages)) {
      throw new FraiseQueryError("add takes an array of messages; for a plain fact, use remember");
    }
    const { thread, meta } = options;
    const body = json({ messages: messages.map(spoken), thread, meta });
    const request = {
      path: `/api/v1/add${search("graph", this.#in(options))}`,
      body,
      reads: false,
    };
    return (await this.#answer<{ ids: string[] }>(request, options)).ids;
  }

  /**
   * Find facts by keywords, a whole question or a vector, best first. The options filter. With
   * nothing to search for, it lists what they select.
   */
  recall(keywords: Keywords, options?: RecallOptions): Promise<RecallResult>;
  recall(options: RecallOptions): Promise<RecallResult>;
  async recall(first: Keywords | RecallOptions, options?: RecallOptions): Promise<RecallResult> {
    return this.#recall(QUERY_PATH, ...split<Keywords, RecallOptions>(first, options));
  }

  /** `recall`, with each hit's score taken apart into `contributions`. */
  explain(keywords: Keywords, options?: RecallOptions): Promise<RecallResult>;
  explain(options: RecallOptions): Promise<RecallResult>;
  async explain(first: Keywords | RecallOptions, options?: RecallOptions): Promise<RecallResult> {
    return this.#recall("/api/v1/explain", ...split<Keywords, RecallOptions>(first, options));
  }

  /**
   * Text for a prompt, within a budget: the pinned facts, and then what bears on the question, or
   * without one what is known of the person.
   */
  brief(query: string | undefined, options?: BriefOptions): Promise<Brief>;
  brief(options?: BriefOptions): Promise<Brief>;
  async brief(first?: string | BriefOptions, options?: BriefOptions): Promise<Brief> {
    const [query, given] =
      first == null ? [undefined, options ?? {}] : split<string, BriefOptions>(first, options);
    const terms = [query, given?.query].flatMap(question);
    const fql = statement("brief", this.#in(given), terms, given, ["query", ...IN_GRAPH]);
    const request = asking(fql, metaOf(given), this.#timezone);
    return readBrief(await this.#answer<SentBrief>(request, given));
  }

  /**
   * Erase the facts that meet every argument, with their earlier versions, and return how many.
   * `value` is a fact's exact text.
   */
  forget(value: string, options?: ForgetOptions): Promise<number>;
  forget(options: ForgetOptions): Promise<number>;
  async forget(first: string | ForgetOptions, options?: ForgetOptions): Promise<number> {
    const [value, given] = split<string, ForgetOptions>(first, options);
    const request = asking(this.#forgetting(value, given), metaOf(given));
    return (await this.#answer<{ forgotten: number }>(request, given)).forgotten;
  }

  /** What `forget` would erase. It erases nothing. */
  explainForget(value: string, options?: ForgetOptions): Promise<ForgetPreview>;
  explainForget(options: ForgetOptions): Promise<ForgetPreview>;
  async explainForget(
    first: string | ForgetOptions,
    options?: ForgetOptions,
  ): Promise<ForgetPreview> {
    const [value, given] = split<string, ForgetOptions>(first, options);
    const request = asking(`explain ${this.#forgetting(value, given)}`, metaOf(given));
    const body = await this.#send<SentResults>(request, given);
    return { total: body?.results.total ?? 0, hits: readRecall(body).hits };
  }

  /** Count the facts that the options select, and their topics, entities and threads. */
  async describe(options: DescribeOptions = {}): Promise<Description> {
    const fql = statement("describe", this.#in(options), [], options, IN_GRAPH);
    const request = asking(fql, metaOf(options));
    return (await this.#answer<{ results: Description }>(request, options)).results;
  }

  /** Run one FQL statement, and return the HTTP API's body: `{}` if the graph is empty. */
  async query(fql: string, options: QueryOptions = {}): Promise<Record<string, unknown>> {
    checkNames("query", options, ["parameters", ...CALL]);
    const request = asking(text(fql, "a query"), options.parameters, this.#timezone);
    request.path += search("graph", this.#graph);
    return (await this.#send<Record<string, unknown>>(request, options)) ?? {};
  }

  /** Iterate over the names of the graphs that hold facts, fetching pages as they are needed. */
  async *graphs(options: GraphsOptions = {}): AsyncGenerator<Graph> {
    checkNames("graphs", options, ["pattern", ...CALL]);
    const pattern = text(options.pattern ?? "*", "pattern");
    for (let after: Graph | undefined; ; ) {
      const request = { path: `/api/v1/graphs${search("after", after)}`, reads: true };
      const page: GraphsPage = await this.#answer(request, options);
      const names = page.graphs.map((graph) => graph.id);
      yield* names.filter((name) => matches(pattern, name));
      if (!page.truncated) return;
      after = names.at(-1);
    }
  }

  /** Iterate over every version of a graph's facts. It rejects if the export was cut short. */
  async *export(options: GraphOptions = {}): AsyncGenerator<ExportedFact> {
    checkNames("export", options, IN_GRAPH);
    const request = { path: `/api/v1/export${search("graph", this.#in(options))}`, reads: true };
    for await (const line of this.#http.lines(request, options)) {
      if ("fraise_end" in line) return;
      if ("text" in line) yield line as ExportedFact;
    }
    throw new FraiseError("the export was cut short; see the server's log, and run it again");
  }

  /** The size of each numbered graph. */
  async stats(options: CallOptions = {}): Promise<GraphStats[]> {
    const request = { path: "/api/v1/stats", reads: true };
    return (await this.#answer<{ graphs: SentStats[] }>(request, options)).graphs.map(readStats);
  }

  /** Whether the server answers. Never rejects. */
  async health(options: CallOptions = {}): Promise<boolean> {
    return (await this.#status(options)) !== undefined;
  }

  /** The level of the protocol that the server speaks, or undefined if it does not answer. */
  async serverVersion(options: CallOptions = {}): Promise<string | undefined> {
    const version = (await this.#status(options))?.version;
    return typeof version === "string" ? version : undefined;
  }

  /** Whether the server's protocol is ours. If not it warns, or with `strict` it rejects. */
  async checkCompatibility(options: CallOptions & { strict?: boolean } = {}): Promise<boolean> {
    const version = await this.serverVersion(options);
    if (/^v?0\.3\.\d/.test(version ?? "")) return true;
    const found = version ? `speaks protocol ${version}` : "does not give its version";
    const message = `the server at ${this.baseUrl} ${found}, and this client needs >=0.3.0,<0.4.0`;
    if (options.strict) throw new FraiseError(message);
    this.#warn(message);
    return false;
  }

  #status(options: CallOptions): Promise<{ version?: unknown } | undefined> {
    const status = this.#send<{ version?: unknown }>({ path: "/", reads: true }, options);
    return status.catch(() => undefined);
  }

  #in(options: { graph?: Graph | undefined }): Graph | undefined {
    return options?.graph ?? this.#graph;
  }

  async #remembering(value: string, options: Remembering, others: string[]): Promise<string> {
    const fact = quote(text(value, "the fact"));
    const fql = statement("remember", this.#in(options), [fact], options, others);
    const [v, m] = [await this.#vector(value, options), options.meta ?? undefined];
    const bound = `${v ? " vec:$v" : ""}${m === undefined ? "" : " meta:$m"}`;
    const similar = flag(options.similar ?? false, "similar") || undefined;
    return encode(fql + bound, { v, m }, { similar });
  }

  async #recall(path: string, keywords: Keywords | undefined, options: RecallOptions) {
    const words = texts(typeof keywords === "string" ? [keywords] : (keywords ?? []), "keywords");
    const query = options.query == null ? [] : [text(options.query, "query")];
    const terms = [...query.map(quote), ...words.map(term)];
    const others = ["query", "vector", "embed", ...IN_GRAPH];
    const fql = statement("recall", this.#in(options), terms, options, others);
    const v = await this.#vector(query[0] ?? words.join(" "), options);
    if (!(terms.length || v || selects(options))) {
      throw new FraiseQueryError(
        "a recall needs keywords, a query, a vector, a scope such as topics or since, or all",
      );
    }
    const parameters = { v, ...metaOf(options) };
    const request = { ...asking(v ? `${fql} vec:$v` : fql, parameters, this.#timezone), path };
    return readRecall(await this.#send<SentResults>(request, options));
  }

  #forgetting(value: string | undefined, options: ForgetOptions): string {
    const fact = value === undefined ? [] : [quote(text(value, "the fact"))];
    return statement("forget", this.#in(options), fact, options, IN_GRAPH);
  }

  async #vector(wording: string, { vector, embed }: FactOptions): Promise<number[] | undefined> {
    if (vector != null) return numbers(vector);
    if (embed && !this.#embedder) {
      throw new FraiseError("embed: true needs an embedder; give one to the client as embedder");
    }
    if (embed === false || !this.#embedder || !wording) return undefined;
    try {
      return numbers(await this.#embedder(wording));
    } catch (error) {
      this.#warn(`the embedder failed, so this goes without a vector: ${error}`);
      return undefined;
    }
  }

  async #send<T>(request: Request, options: CallOptions): Promise<T | undefined> {
    const body = await this.#http.send<T & Warned>(request, options);
    return body && this.#warned(body);
  }

  /** For the requests that Fraise never answers with an empty body. */
  async #answer<T>(request: Request, options: CallOptions): Promise<T> {
    const body = await this.#send<T>(request, options);
    if (body !== undefined) return body;
    throw new FraiseAPIError(204, `${this.baseUrl} gave no answer; is it a Fraise server?`);
  }

  #warned<T extends Warned>(body: T): T {
    for (const message of body.warnings ?? []) this.#warn(message);
    return body;
  }
}

function asking(fql: string, parameters?: object, timezone?: string): Request {
  return { path: QUERY_PATH, body: encode(fql, parameters, { timezone }), reads: READS.test(fql) };
}

/** A query string that names a graph. Unlike FQL, it takes what is between quotes as it stands. */
function search(name: string, graph: Graph | undefined): string {
  if (graph == null) return "";
  graphName(graph);
  return `?${new URLSearchParams({ [name]: typeof graph === "string" ? `'${graph}'` : `${graph}` })}`;
}

/** Drop what is never stored, since it could take a body past the server's limit. */
function spoken(message: unknown): unknown {
  if (typeof message !== "object" || message === null || Array.isArray(message)) return message;
  const { tool_calls, function_call, additional_kwargs, ...kept } = message as Message;
  const kind = kept.role ?? kept.speaker ?? kept.sender ?? kept.from ?? kept.type;
  // It keeps its place, by which an error names a message.
  if (UNSPOKEN.test(`${kind}`)) return { role: "tool" };
  return { ...kept, content: textOnly(kept.content), parts: textOnly(kept.parts) };
}

function textOnly(content: unknown): unknown {
  if (typeof content === "string") return wellFormed(content);
  if (!Array.isArray(content)) return content;
  return content.filter((part) => typeof part !== "object" || part?.text != null);
}

/** The parameter that a `meta` filter's clause names. */
function metaOf({ meta }: ScopeOptions): object | undefined {
  return meta == null ? undefined : { m: meta };
}

/** The subject and options of a method whose subject may be left out. */
function split<S, O extends object>(first: S | O, options: O | undefined): [S | undefined, O] {
  const optionsFirst = typeof first === "object" && first !== null && !Array.isArray(first);
  if (optionsFirst && options === undefined) return [undefined, first as O];
  // An undefined text must not leave a forget to erase all that its options select.
  if (first == null) throw new FraiseQueryError("the first argument is missing: text, or options");
  return [first as S, options ?? ({} as O)];
}

function* batches(queries: string[]): Generator<string[]> {
  const encoder = new TextEncoder();
  let batch: string[] = [];
  let bytes = 0;
  for (const query of queries) {
    const size = encoder.encode(query).length + 1;
    if (batch.length === BATCH || (batch.length && bytes + size > BATCH_BYTES)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(query);
    bytes += size;
  }
  if (batch.length) yield batch;
}
