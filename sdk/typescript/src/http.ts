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

interface Reply {
  status: number;
  text: string;
  retryAfter: string | null;
}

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
    const key = (options.apiKey ?? keyInEnvironment() ?? "").trim();
    if (/[^ -~]/.test(key)) {
      throw new FraiseError("the API key holds characters that no key has; copy it again");
    }
    if (key) this.#headers.Authorization = `Bearer ${key}`;
  }

  /** The answer's JSON, or undefined for a graph that holds nothing. */
  async send<T>(request: Request, options: CallOptions): Promise<T | undefined> {
    const reply = await this.#inTime(request, options);
    if (reply.status === 204) return undefined;
    const body = parsed(reply.text);
    if (reply.status < 200 || reply.status > 299) {
      const said = typeof body?.error === "string" ? body.error : reply.text.slice(0, 200).trim();
      throw new FraiseAPIError(reply.status, said || `HTTP status ${reply.status}`);
    }
    if (body === undefined || !("status" in body || "results" in body || "graphs" in body)) {
      throw new FraiseError(`${this.baseUrl} is not a Fraise server; check the address`);
    }
    return body as T;
  }

  async #inTime(request: Request, { timeoutMs, signal }: CallOptions): Promise<Reply> {
    const limit = checkedTimeout(timeoutMs ?? this.#timeoutMs);
    signal?.throwIfAborted();
    const stop = new AbortController();
    const abort = () => stop.abort();
    const timer = setTimeout(abort, limit);
    signal?.addEventListener("abort", abort);
    try {
      return await this.#withRetries(request, stop.signal, performance.now() + limit);
    } catch (cause) {
      signal?.throwIfAborted();
      throw new FraiseError(this.#failure(cause, request, stop.signal.aborted && limit), { cause });
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
  }

  async #withRetries(request: Request, signal: AbortSignal, deadline: number): Promise<Reply> {
    for (let tries = 1; ; tries++) {
      let reply: Reply;
      try {
        reply = await this.#once(request, signal);
      } catch (error) {
        // A kept connection may have been closed just as it was used.
        if (request.reads && tries === 1 && !signal.aborted) continue;
        throw error;
      }
      // 429 promises that nothing ran. After a 503 a write may have committed.
      const again = reply.status === 429 || (request.reads && reply.status === 503);
      const pause = pauseMs(reply.retryAfter, tries);
      if (!again || tries === TRIES || performance.now() + pause >= deadline) return reply;
      await sleep(pause, signal);
    }
  }

  async #once({ path, body }: Request, signal: AbortSignal): Promise<Reply> {
    const response = await this.#fetch(this.baseUrl + path, {
      method: body === undefined ? "GET" : "POST",
      body: body ?? null,
      headers: this.#headers,
      // Following one would send the fact somewhere that the caller never named.
      redirect: "manual",
      signal,
    });
    const retryAfter = response.headers.get("Retry-After");
    return { status: response.status, text: await response.text(), retryAfter };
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

/** Left to itself, JSON.stringify writes NaN as null and a Map as {}. */
export function encode(query: string, parameters?: object, fields?: BodyFields): string {
  const plain = (_: string, value: unknown) => {
    const lost = value instanceof Map || value instanceof Set;
    if (lost || (typeof value === "number" && !Number.isFinite(value))) {
      throw new TypeError(`JSON cannot hold ${value}`);
    }
    return value instanceof Float32Array || value instanceof Float64Array ? [...value] : value;
  };
  try {
    return JSON.stringify({ query, parameters, ...fields }, plain);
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

function keyInEnvironment(): string | undefined {
  const { process } = globalThis as { process?: { env?: Record<string, string | undefined> } };
  return process?.env?.FRAISE_API_KEY;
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
