/** Tools for the Vercel AI SDK. Only this entry point imports `ai`. */

import { type JSONSchema7, jsonSchema, type Tool, tool } from "ai";
import type { FraiseClient } from "./client.js";
import { checkNames, flag, text } from "./fql.js";
import type { Graph, GraphOptions } from "./options.js";
import type { Hit, Similar } from "./results.js";

export interface MemoryToolsOptions {
  /** The one graph that the tools can write to. The client's by default. */
  graph?: Graph | undefined;
  /** More graphs that they can read. */
  also?: readonly Graph[] | undefined;
  /** Whether the model may erase facts. It may not by default. */
  allowForget?: boolean | undefined;
}

interface RecallInput {
  keywords: string[];
  top?: number;
  depth?: number;
  since?: string;
  until?: string;
  around?: number;
  brief?: boolean;
}

interface RememberInput {
  fact: string;
  topics?: string[];
  entities?: string[];
  // The schema says a string, since some vendors refuse a union. An array is understood too.
  replaces?: string | string[];
  pin?: boolean;
}

const DEFAULT_TOP = 5;
// An answer stays in the model's context, and is paid for on every later turn.
const ANSWER_TOKENS = 4000;
// The longest duration that FQL takes.
const EVER = "106751d";
const MOST_AROUND = 5;
const NEWER_HINT =
  "newer names a later fact that may outdate that one. If it does, remember the later fact's " +
  "exact text with the old id as replaces";
const SIMILAR_HINT =
  "if a similar fact is now untrue or a duplicate, send the same fact again with that id as " +
  "replaces. Otherwise do nothing";

const words = (description: string): JSONSchema7 => ({ type: "string", description });
const yesOrNo = (description: string): JSONSchema7 => ({ type: "boolean", description });
const list = (description: string): JSONSchema7 => ({
  type: "array",
  items: { type: "string" },
  description,
});

const dated = ({ id, value, timestamp }: Similar) => ({ id, value, date: timestamp.slice(0, 10) });

/** `recall_memory` and `remember_fact`, and `forget_fact` if allowed: the `tools` of a call. */
export function memoryTools(
  memory: FraiseClient,
  options: MemoryToolsOptions = {},
): Record<string, Tool> {
  checkNames("memoryTools", options, ["graph", "also", "allowForget"]);
  const { also } = options;

  function shown(hit: Hit) {
    const { pinned, newer, before, after, graph } = hit;
    const readOnly = graph !== undefined && graph !== options.graph && also?.includes(graph);
    return {
      ...dated(hit),
      ...(pinned && { pinned }),
      ...(newer && { newer }),
      ...(readOnly && { readOnly }),
      ...(before && { before: before.map(dated) }),
      ...(after && { after: after.map(dated) }),
    };
  }

  function define<Input extends object>(
    description: string,
    properties: Record<keyof Input & string, JSONSchema7>,
    required: string[],
    run: (input: Input, where: GraphOptions) => Promise<object>,
  ): Tool {
    return tool({
      description,
      inputSchema: jsonSchema<object>({
        type: "object",
        properties,
        required,
        additionalProperties: false,
      }),
      execute: async (input, { abortSignal }) => {
        // The SDK does not hold a model to the schema, and `graph` must never come from one.
        checkNames("this tool", input, Object.keys(properties));
        // Models fill the fields that they do not need with null or "".
        const given = Object.entries(input).filter(([, value]) => value !== null && value !== "");
        const where = { graph: options.graph, signal: abortSignal };
        return run(Object.fromEntries(given) as Input, where);
      },
    });
  }

  const recall = define<RecallInput>(
    "Search long-term memory, before answering what may rest on earlier decisions or " +
      "preferences. Gives facts best first.",
    {
      keywords: list("Names and key words, or the whole question. [] lists the latest"),
      top: { type: "integer", minimum: 1, description: `The most facts; ${DEFAULT_TOP} if unset` },
      depth: {
        type: "integer",
        minimum: 0,
        maximum: 2,
        description: "1 or 2 also brings facts that share topics or entities with the matches",
      },
      since: words("Only facts from this time on: 12h, 7d or 2w ago, or YYYY-MM-DD"),
      until: words("Only facts from before this time"),
      around: {
        type: "integer",
        minimum: 0,
        maximum: MOST_AROUND,
        description: "Also this many turns before and after each hit from a conversation",
      },
      brief: yesOrNo(
        "true gives a short briefing instead: the pinned facts, then what bears on the keywords, " +
          "or with [] how things were left. Start a session with it. It reads no argument but " +
          "keywords",
      ),
    },
    ["keywords"],
    async ({ keywords, brief, ...rest }, where) => {
      // As one phrase, no word is reserved and none is refused for being too common.
      const query = [keywords].flat().join(" ").trim();
      if (flag(brief ?? false, "brief")) {
        const written = await memory.brief(query || undefined, { also, ...where });
        return { brief: written.text || "Nothing is known yet that bears on this." };
      }
      const sought = query ? { query } : { since: EVER };
      const defaults = { top: DEFAULT_TOP, budget: ANSWER_TOKENS };
      const found = await memory.recall({ ...defaults, ...sought, ...rest, also, ...where });
      // A turn stays as it was said, so it is not for settling.
      const unsettled = found.hits.some((hit) => hit.newer && !hit.thread && !shown(hit).readOnly);
      const notes = [
        ...found.warnings,
        ...(unsettled ? [NEWER_HINT] : []),
        ...(found.degraded ? [found.degraded] : []),
        ...(found.truncated ? ["some facts were left out; narrow the search"] : []),
      ];
      return { hits: found.hits.map(shown), ...(notes.length > 0 && { notes }) };
    },
  );

  const remember = define<RememberInput>(
    "Store one lasting, self-contained fact. If it corrects or updates a stored fact, recall " +
      "that first and give its id as replaces.",
    {
      fact: words("The fact, as a sentence that makes sense by itself"),
      topics: list("What it is about"),
      entities: list("Who or what it names"),
      replaces: words(
        "The id of the fact that this one supersedes, or several with commas, which merges " +
          "them. fact may be the exact text of one that is already stored",
      ),
      pin: yesOrNo(
        "true for a standing rule or preference, which every briefing includes. false unpins " +
          "it. Otherwise leave it unset",
      ),
    },
    ["fact"],
    async ({ fact, replaces: named = [], ...rest }, where) => {
      const replaces = String(named).match(/[^\s,]+/g) ?? [];
      const given = { ...rest, replaces, ...where };
      const { id, similar } = await memory.remember(fact, { ...given, similar: true });
      return similar.length ? { id, similar: similar.map(dated), notes: [SIMILAR_HINT] } : { id };
    },
  );

  const forget = define<{ id: string }>(
    "Erase one fact for good, with its earlier versions.",
    { id: words("The fact's id, from recall_memory") },
    ["id"],
    async ({ id }, where) => ({ forgotten: await memory.forget({ id: text(id, "id"), ...where }) }),
  );

  return {
    recall_memory: recall,
    remember_fact: remember,
    ...(options.allowForget === true && { forget_fact: forget }),
  };
}
