// Checks each row on standard input with the schemas of the `ai` package, and converts UI messages
// as an application would before it calls a model.
import { readFileSync } from "node:fs";
import * as ai4 from "ai4";
import * as ai5 from "ai5";
import * as ai6 from "ai6";
import * as ai7 from "ai7";
import { z } from "zod";

const kind = process.argv[2];
const rows = readFileSync(0, "utf8").trim().split("\n").map(JSON.parse);

// The tools of part_types.py. Their schemas refuse another type, a lost key and a new one.
const withOutput = (outputSchema) => ({ inputSchema: z.object({}).passthrough(), outputSchema });
const hit = z.object({
  id: z.string().uuid(),
  url: z.string().url(),
  state: z.enum(["open", "in progress"]),
  title: z.string(),
  at: z.tuple([z.number(), z.number()]),
});
const tools = {
  run: withOutput(z.object({ code: z.number(), stdout: z.string() }).strict()),
  read: withOutput(z.object({ lines: z.array(z.string()).min(1) }).strict()),
  search: withOutput(z.object({ total: z.number(), hits: z.array(hit.strict()) }).strict()),
  list: withOutput(z.array(z.object({ type: z.enum(["file", "folder"]), path: z.string() }).strict())),
  links: withOutput(z.array(z.string().url())),
  plain: withOutput(z.string()),
};

async function check({ messages }) {
  if (kind === "ui4") {
    return ai4.coreMessageSchema.array().parse(ai4.convertToCoreMessages(messages));
  }
  const options = kind.startsWith("typed") ? { tools } : {};
  for (const ai of kind === "typed7" ? [ai7] : [ai5, ai6, ai7]) {
    const sent =
      kind === "model"
        ? messages
        : await ai.convertToModelMessages(await ai.validateUIMessages({ messages, ...options }), options);
    for (const message of sent) ai.modelMessageSchema.parse(message);
  }
}

Promise.all(rows.map(check)).catch((error) => {
  console.error(String(error).slice(0, 2000));
  process.exit(1);
});
