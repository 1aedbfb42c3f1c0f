// Written by `tcompact install opencode`. `tcompact uninstall opencode` removes it.
import { execFile } from "node:child_process";

const BINARY = "/opt/old/bin/tcompact";

function run(words, input) {
  return new Promise((resolve, reject) => {
    const options = { timeout: 20_000, maxBuffer: 1 << 30 };
    const child = execFile(BINARY, words, options, (error, output) => (error ? reject(error) : resolve(output)));
    child.stdin?.on("error", () => {}).end(input);
  });
}

export const Tcompact = async ({ client }) => {
  let config, usersChoice, providers;
  // OpenCode's own compaction is off only for as long as ours works.
  const takeOver = (works) => {
    if (config) config.compaction = { ...config.compaction, auto: works ? false : usersChoice };
  };
  return {
    async config(loaded) {
      [config, usersChoice] = [loaded, loaded.compaction?.auto];
      takeOver(await run(["hook", "opencode", "--probe"], "").then(() => true, () => false));
    },
    async "experimental.chat.messages.transform"(_, { messages }) {
      try {
        const { providerID, modelID } = messages.findLast(({ info }) => info.role === "user").info.model;
        providers ??= (await client.config.providers()).data.providers;
        const { limit } = providers.find(({ id }) => id === providerID).models[modelID];
        const output = await run(["hook", "opencode"], JSON.stringify({ messages, limit }));
        if (output) messages.splice(0, messages.length, ...JSON.parse(output));
        takeOver(true);
      } catch {
        providers = undefined;
        takeOver(false);
      }
    },
  };
};
