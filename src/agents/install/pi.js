export default function (pi) {
  pi.on("session_before_compact", ({ preparation, branchEntries, customInstructions }, ctx) => {
    const event = {
      header: ctx.sessionManager.getHeader(),
      entries: branchEntries,
      firstKeptEntryId: preparation.firstKeptEntryId,
      tokensBefore: Math.round(preparation.tokensBefore),
      window: ctx.model?.contextWindow,
      focus: customInstructions,
    };
    // With no answer, pi writes its own summary.
    return ask(host, [], event).then(JSON.parse).catch(() => undefined);
  });

  pi.registerTool({
    name: TOOL.name,
    label: "Recall",
    description: TOOL.description,
    parameters: TOOL.schema,
    annotations: { readOnlyHint: true, openWorldHint: false },
    async execute(_id, input, _signal, _onUpdate, ctx) {
      const event = { transcript_path: ctx.sessionManager.getSessionFile(), arguments: input };
      return { content: [{ type: "text", text: await ask(host, ["--recall"], event) }], details: {} };
    },
  });
}
