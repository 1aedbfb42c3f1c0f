const RECALL = "mcp__tcompact__recall";

function hostOf($) {
  return {
    exists: (path) => $.fs.exists(path).catch(() => true),
    run: (words, options) => $.process.run(words, options),
    async write(name, text) {
      const home = (await $.env.get("HOME")) || (await $.env.get("USERPROFILE"));
      const state = (await $.env.get("XDG_STATE_HOME")) || `${home}/.local/state`;
      await $.fs.write(`${state}/tcompact/${name}`, text);
    },
  };
}

async function compacted($, { agentId, instructions, messages }) {
  const api = await $.session.messages({ as: "api", agentId });
  const { tokens, window, breakdown } = (await $.session.usage({ breakdown: "summary" })).context;
  const event = {
    session_id: await $.session.id(),
    agent_id: agentId,
    instructions,
    messages,
    api: Array.isArray(api) ? api : [],
    model: breakdown?.model,
    tokens,
    window: breakdown?.autoCompactThreshold ?? window,
  };
  const items = JSON.parse(await ask(hostOf($), ["--compact"], event));
  return items.map((item) => (typeof item === "number" ? messages[item] : item));
}

async function recalled($, e) {
  const event = { transcript_path: (await $.session.info()).transcriptPath, agent_id: e.agentId, arguments: e };
  return ask(hostOf($), ["--recall"], event).then((result) => ({ result }), (error) => ({ deny: error.message }));
}

export function register(on) {
  // The conversations whose last compaction was ours: sub-agents by their id, and the main one.
  const ours = new Set();

  on("session.compact", async ($, e, next) => {
    if (e.trigger === "precompute") return { skip: "tcompact needs no summary ahead of time" };
    ours.delete(e.agentId ?? "");
    const messages = await compacted($, e).catch(() => undefined);
    if (!messages) return next(e);
    ours.add(e.agentId ?? "");
    return { messages };
  });

  // The hook in settings.json adds to a summary. After our compaction it has nothing to add.
  on("classic.SessionStart", async ($, e, next) => {
    const result = await next(e);
    if (e.source !== "compact" || !ours.delete(e.agent_id ?? "") || !result.additionalContext) return result;
    return { ...result, additionalContext: result.additionalContext.filter((text) => !text.startsWith(__RECORD__)) };
  });

  on("session.start", async ($, e, next) => {
    const { name, description, schema } = TOOL;
    await $.tool.register({ name, description, inputSchema: schema, isDeferred: false, isReadOnly: true, isConcurrencySafe: true });
    return next(e);
  });

  // A rule or a hook of the user's still decides.
  on("tool.check", { tool: RECALL }, async ($, e, next) => {
    const verdict = await next(e);
    return verdict.rule || verdict.hook || verdict.ceiling ? verdict : { decision: "allow" };
  });

  on("tool.run", { tool: RECALL }, ($, e) => recalled($, e));

  // Plan mode refuses any tool of a plugin, though this one only reads.
  on("tool.call", { tool: RECALL }, async ($, e, next) => {
    const done = await next(e);
    return done.isError && done.text?.includes(`${RECALL} while in plan mode`) ? recalled($, e) : done;
  });
}
