// Written by `tcompact install pi`. `tcompact uninstall pi` removes it.
import { execFile } from "node:child_process";

const BINARY = "/opt/old/bin/tcompact";

// Gives nothing if tcompact fails or is slow, and pi then writes its own summary.
function ask(input, signal) {
  return new Promise((resolve) => {
    const options = { timeout: 20_000, maxBuffer: 1 << 28, signal };
    const child = execFile(BINARY, ["hook", "pi"], options, (error, output) => {
      try {
        resolve(error ? undefined : JSON.parse(output));
      } catch {
        resolve(undefined);
      }
    });
    child.stdin?.on("error", () => {}).end(JSON.stringify(input));
  });
}

export default function (pi) {
  pi.on("session_before_compact", ({ preparation, branchEntries, customInstructions, signal }, ctx) => {
    const input = {
      header: ctx.sessionManager.getHeader(),
      entries: branchEntries,
      firstKeptEntryId: preparation.firstKeptEntryId,
      tokensBefore: Math.round(preparation.tokensBefore),
      window: ctx.model?.contextWindow,
      focus: customInstructions,
    };
    return ask(input, signal);
  });
}
