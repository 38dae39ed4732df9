/** Talk to a server. A request is sent again only when that cannot store anything twice. */

import { FraiseAPIError, FraiseError, FraiseQueryError } from "./errors.js";
import type { CallOptions, ClientOptions } from "./options.js";

const TRIES = 4;
const DEFAULT_TIMEOUT_MS = 30_000;
// Timers hold 32 bits, and fire at once if given more.
const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;
const NEVER_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$/;

export interface Request {
  path: string;
  body?: string;
  /** Whether running it twice would be harmless. */
  reads: boolean;
}

/** What a body may hold beside the query and its parameters. */
interface BodyFields {
  timezone?: string | undefined;
  similar?: true | undefined;
}

type Reader<T> = (response: Response) => Promise<T>;

export class Http {
  readonly baseUrl: string;
  readonly #timeoutMs: number;
  readonly #fetch: typeof fetch;
  readonly #headers: Record<string, string> = { "Content-Type": "application/json" };

  constructor(address: string, options: ClientOptions) {
    this.baseUrl = baseUrl(address);
    this.#timeoutMs = checkedTimeout(options.timeoutMs ?? DEFAULT_TIMEOUT_MS);
    // Browsers refuse a fetch that is called as a method of anything but the window.
    this.#fetch = (url, init) => (options.fetch ?? fetch)(url, init);
    const key = (options.apiKey ?? variable("FRAISE_API_KEY") ?? "").trim();
    if (/[^ -~]/.test(key)) {
      throw new FraiseError("the API key holds characters that no key has; copy it again");
    }
    if (key) this.#headers.Authorization = `Bearer ${key}`;
    // This tells a server with no keys whose `me` to use. It is escaped as the command line does.
    const person = variable("FRAISE_USER")?.replace(/[^\w.~@+-]/gu, percentEncoded);
    if (person) this.#headers["Fraise-User"] = person.slice(0, 100);
  }

  /** The answer's JSON, or undefined for a graph that holds nothing. */
  async send<T>(request: Request, options: CallOptions): Promise<T | undefined> {
    const read = async (response: Response) => [response.status, await response.text()] as const;
    const [status, text] = await this.#inTime(request, options, read);
    if (status === 204) return undefined;
    const body = parsed(text);
    if (body === undefined || !("status" in body || "results" in body || "graphs" in body)) {
      throw new FraiseError(`${this.baseUrl} is not a Fraise server; check the address`);
    }
    return body as T;
  }

  /** The JSON Lines of an answer, as they arrive. The time limit is on each wait for more. */
  async *lines(request: Request, options: CallOptions): AsyncGenerator<Record<string, unknown>> {
    const body = await this.#inTime(request, options, async (response) => response.body);
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    if (!reader) return;
    const cancel = () => reader.cancel().catch(() => {});
    const next = (signal: AbortSignal) => {
      signal.addEventListener("abort", cancel);
      return reader.read().finally(() => signal.throwIfAborted());
    };
    try {
      for (let rest = ""; ; ) {
        const { done, value } = await this.#limited(request, options, next);
        if (done) return;
        const lines = (rest + value).split("\n");
        rest = lines.pop() ?? "";
        yield* lines.map((line) => parsed(line) ?? {});
      }
    } finally {
      await cancel();
    }
  }

  #inTime<T>(request: Request, options: CallOptions, read: Reader<T>): Promise<T> {
    return this.#limited(request, options, (signal, deadline) =>
      this.#withRetries(request, read, signal, deadline),
    );
  }

  async #limited<T>(
    request: Request,
    { timeoutMs, signal }: CallOptions,
    wait: (signal: AbortSignal, deadline: number) => Promise<T>,
  ): Promise<T> {
    const limit = checkedTimeout(timeoutMs ?? this.#timeoutMs);
    signal?.throwIfAborted();
    const stop = new AbortController();
    const abort = () => stop.abort();
    const timer = setTimeout(abort, limit);
    signal?.addEventListener("abort", abort);
    try {
      return await wait(stop.signal, performance.now() + limit);
    } catch (cause) {
      if (cause instanceof FraiseAPIError) throw cause;
      signal?.throwIfAborted();
      throw new FraiseError(this.#failure(cause, request, stop.signal.aborted && limit), { cause });
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
  }

  async #withRetries<T>(request: Request, read: Reader<T>, signal: AbortSignal, deadline: number) {
    for (let tries = 1; ; tries++) {
      let reply: Response;
      let text: string;
      try {
        reply = await this.#once(request, signal);
        if (reply.ok) return await read(reply);
        text = await reply.text();
      } catch (error) {
        // A kept connection may have been closed just as it was used.
        if (request.reads && tries === 1 && !signal.aborted) continue;
        throw error;
      }
      // 429 promises that nothing ran. After a 503 a write may have committed.
      const again = reply.status === 429 || (request.reads && reply.status === 503);
      const pause = pauseMs(reply.headers.get("Retry-After"), tries);
      if (!again || tries === TRIES || performance.now() + pause >= deadline) {
        const error = parsed(text)?.error;
        const said = typeof error === "string" ? error : text.slice(0, 200).trim();
        throw new FraiseAPIError(reply.status, said || `HTTP status ${reply.status}`);
      }
      await sleep(pause, signal);
    }
  }

  #once({ path, body }: Request, signal: AbortSignal): Promise<Response> {
    return this.#fetch(this.baseUrl + path, {
      method: body === undefined ? "GET" : "POST",
      body: body ?? null,
      headers: this.#headers,
      // Following one would send the fact somewhere that the caller never named.
      redirect: "manual",
      signal,
    });
  }

  #failure(error: unknown, request: Request, timedOutAfter: number | false): string {
    const doubt = request.reads ? "" : ". The write may or may not have been stored";
    if (timedOutAfter) return `${this.baseUrl} timed out after ${timedOutAfter} ms${doubt}`;
    const code = String((error as { cause?: { code?: unknown } })?.cause?.code ?? error);
    if (NEVER_CONNECTED.test(code)) {
      const repair = "start one with `fraise serve`, or check the address";
      return `cannot reach a server at ${this.baseUrl} (${code}); ${repair}`;
    }
    return `the connection to ${this.baseUrl} failed (${code})${doubt}`;
  }
}

export function encode(query: string, parameters?: object, fields?: BodyFields): string {
  return json({ query, parameters, ...fields });
}

/** Left to itself, JSON.stringify writes NaN as null and a Map as {}. */
export function json(body: object): string {
  const plain = (_: string, value: unknown) => {
    const lost = value instanceof Map || value instanceof Set;
    if (lost || (typeof value === "number" && !Number.isFinite(value))) {
      throw new TypeError(`JSON cannot hold ${value}`);
    }
    return value instanceof Float32Array || value instanceof Float64Array ? [...value] : value;
  };
  try {
    return JSON.stringify(body, plain);
  } catch (error) {
    throw new FraiseAPIError(400, `parameters must be plain, finite JSON (${error})`);
  }
}

/** `localhost:9876` and `:9876` are addresses too. */
function baseUrl(address: string): string {
  const given = String(address).replace(/^:/, "localhost:");
  const whole = given.includes("://") ? given : `http://${given}`;
  const url = URL.canParse(whole) ? new URL(whole) : undefined;
  if (typeof address !== "string" || !url || !/^https?:$/.test(url.protocol)) {
    throw new FraiseError("a server's address looks like http://localhost:9876");
  }
  if (url.username || url.password) {
    throw new FraiseError("an address takes no user or password; give the key as apiKey");
  }
  return url.origin + url.pathname.replace(/\/+$/, "");
}

function checkedTimeout(ms: number): number {
  if (typeof ms === "number" && ms > 0) return Math.min(ms, LONGEST_TIMEOUT_MS);
  throw new FraiseQueryError("timeoutMs takes a number of milliseconds above 0");
}

function percentEncoded(character: string): string {
  const bytes = [...new TextEncoder().encode(character)];
  return bytes.map((byte) => `%${byte.toString(16).toUpperCase().padStart(2, "0")}`).join("");
}

function variable(name: string): string | undefined {
  const { process } = globalThis as { process?: { env?: Record<string, string | undefined> } };
  return process?.env?.[name];
}

function parsed(text: string): Record<string, unknown> | undefined {
  try {
    const value = JSON.parse(text);
    return typeof value === "object" && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}

function pauseMs(retryAfter: string | null, tries: number): number {
  const asked = /^\d+$/.test(retryAfter ?? "")
    ? Number(retryAfter) * 1000
    : Date.parse(retryAfter ?? "") - Date.now();
  return (Number.isNaN(asked) ? 100 * 2 ** tries : Math.max(asked, 0)) + Math.random() * 100;
}

/** Ends early if the signal fires, and the request that follows then fails at once. */
function sleep(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, ms);
    signal.addEventListener("abort", wake);
  });
}
