// After a failure, so that a program that hangs does not hold up every request.
const PAUSE = 60_000;

// OpenCode's list is the whole history. Without our last compaction it may be many windows long,
// and so may the part of it that OpenCode would summarise.
async function reuseLastCompaction(messages, isForSummary) {
  const kept = JSON.parse(await host.read(`opencode/${messages[0].info.sessionID}.plan`)).messages;
  if (!kept.some(({ info }) => info.id === messages[0].info.id)) return;
  const end = messages.findIndex(({ info }) => info.id === kept.at(-1).info.id);
  if (end >= 0 || isForSummary) messages.splice(0, end + 1 || messages.length, ...kept);
}

export const Tcompact = async ({ client }) => {
  let config, usersChoice, providers;
  let failedAt = 0;
  const summarising = new Set();
  // OpenCode's own compaction is off only for as long as ours works.
  const takeOver = (works) => {
    failedAt = works ? 0 : Date.now();
    if (config) config.compaction = { ...config.compaction, auto: works ? false : usersChoice };
    return works;
  };
  const compact = async (messages) => {
    const { providerID, modelID } = messages.findLast(({ info }) => info.role === "user").info.model;
    const known = () => providers?.find(({ id }) => id === providerID)?.models[modelID];
    if (!known()) providers = (await client.config.providers()).data.providers;
    const output = await ask(host, [], { messages, limit: known().limit });
    if (output) messages.splice(0, messages.length, ...JSON.parse(output));
  };
  return {
    async config(loaded) {
      [config, usersChoice] = [loaded, loaded.compaction?.auto];
      takeOver(await ask(host).then(() => true, () => false));
    },
    async "experimental.session.compacting"({ sessionID }) {
      summarising.add(sessionID);
    },
    async "experimental.chat.messages.transform"(_, { messages }) {
      if (!messages.length) return;
      const isForSummary = summarising.delete(messages[0].info.sessionID);
      const mayAsk = !isForSummary && Date.now() - failedAt > PAUSE;
      if (mayAsk && takeOver(await compact(messages).then(() => true, () => false))) return;
      await reuseLastCompaction(messages, isForSummary).catch(() => {});
    },
    tool: {
      [TOOL.name]: {
        description: TOOL.description,
        args: TOOL.schema.properties,
        execute: (input, { sessionID }) => ask(host, ["--recall"], { session_id: sessionID, arguments: input }),
      },
    },
    // OpenCode would make each argument required.
    async "tool.definition"({ toolID }, definition) {
      if (toolID === TOOL.name && definition.description === TOOL.description) definition.jsonSchema = TOOL.schema;
    },
  };
};
