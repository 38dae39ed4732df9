/** Tools for the Vercel AI SDK. Only this entry point imports `ai`. */

import { type JSONSchema7, jsonSchema, type Tool, tool } from "ai";
import type { FraiseClient } from "./client.js";
import { checkNames, text } from "./fql.js";
import type { Graph, GraphOptions } from "./options.js";

export interface MemoryToolsOptions {
  /** The one graph that the tools can reach. The client's by default. */
  graph?: Graph | undefined;
  /** Whether the model may erase facts. It may not by default. */
  allowForget?: boolean | undefined;
}

interface RecallInput {
  keywords: string[];
  top?: number;
  depth?: number;
  since?: string;
  until?: string;
}

interface RememberInput {
  fact: string;
  topics?: string[];
  entities?: string[];
  replaces?: string;
}

const DEFAULT_TOP = 5;
// An answer stays in the model's context, and is paid for on every later turn.
const ANSWER_TOKENS = 4000;
// The longest duration that FQL takes.
const EVER = "106751d";

const words = (description: string): JSONSchema7 => ({ type: "string", description });
const list = (description: string): JSONSchema7 => ({
  type: "array",
  items: { type: "string" },
  description,
});

/** `recall_memory` and `remember_fact`, and `forget_fact` if allowed: the `tools` of a call. */
export function memoryTools(
  memory: FraiseClient,
  options: MemoryToolsOptions = {},
): Record<string, Tool> {
  checkNames("memoryTools", options, ["graph", "allowForget"]);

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
    },
    ["keywords"],
    async ({ keywords, ...rest }, where) => {
      // As one phrase, no word is reserved and none is refused for being too common.
      const query = [keywords].flat().join(" ").trim();
      const sought = query ? { query } : { since: EVER };
      const defaults = { top: DEFAULT_TOP, budget: ANSWER_TOKENS };
      const found = await memory.recall({ ...defaults, ...sought, ...rest, ...where });
      const notes = [
        ...found.warnings,
        ...(found.degraded ? [found.degraded] : []),
        ...(found.truncated ? ["some facts were left out; narrow the search"] : []),
      ];
      const hits = found.hits.map(({ id, value, timestamp }) => ({
        id,
        value,
        date: timestamp.slice(0, 10),
      }));
      return { hits, ...(notes.length > 0 && { notes }) };
    },
  );

  const remember = define<RememberInput>(
    "Store one lasting, self-contained fact. If it corrects or updates a stored fact, recall " +
      "that first and give its id as replaces.",
    {
      fact: words("The fact, as a sentence that makes sense by itself"),
      topics: list("What it is about"),
      entities: list("Who or what it names"),
      replaces: words("The id of the fact that this one supersedes"),
    },
    ["fact"],
    async ({ fact, ...rest }, where) => ({
      id: await memory.remember(fact, { ...rest, ...where }),
    }),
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
