/** tests/test_typescript.py starts the real servers, and names them in variables. */

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { MockLanguageModelV3 } from "ai/test";
import { type ClientOptions, FraiseClient, type RecallResult } from "fraisedb";

export function variable(name: string): string {
  return process.env[name] ?? assert.fail(`${name} is not set; run tests/test_typescript.py`);
}

/** A client on a graph of its own. */
export function fresh(options: ClientOptions = {}): FraiseClient {
  return new FraiseClient(variable("TEST_URL"), {
    graph: randomUUID(),
    onWarning: () => {},
    ...options,
  });
}

export async function values(result: Promise<RecallResult>): Promise<string[]> {
  return [...(await result)].map((hit) => hit.value);
}

/** A model that makes these tool calls, one a step, and then says "done". */
export function scripted(...calls: [tool: string, input: object][]): MockLanguageModelV3 {
  const usage = {
    inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
    outputTokens: { total: 1, text: 1, reasoning: 0 },
  };
  return new MockLanguageModelV3({
    doGenerate: async () => {
      const [toolName, input] = calls.shift() ?? [];
      return {
        content: [
          toolName
            ? {
                type: "tool-call",
                toolCallId: randomUUID(),
                toolName,
                input: JSON.stringify(input),
              }
            : { type: "text", text: "done" },
        ],
        finishReason: { unified: toolName ? "tool-calls" : "stop", raw: undefined },
        usage,
        warnings: [],
      };
    },
  });
}
