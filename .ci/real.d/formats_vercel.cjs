// Checks each row on standard input with the schemas of the `ai` package, and converts UI messages
// as an application would before it calls a model.
const kind = process.argv[2];
const rows = require("node:fs").readFileSync(0, "utf8").trim().split("\n").map(JSON.parse);

async function check({ messages }) {
  if (kind === "ui4") {
    const ai = require("ai4");
    return ai.coreMessageSchema.array().parse(ai.convertToCoreMessages(messages));
  }
  for (const ai of [require("ai5"), require("ai")]) {
    const sent =
      kind === "model"
        ? messages
        : await ai.convertToModelMessages(await ai.validateUIMessages({ messages }));
    ai.modelMessageSchema.array().parse(sent);
  }
}

Promise.all(rows.map(check)).catch((error) => {
  console.error(String(error).slice(0, 2000));
  process.exit(1);
});
