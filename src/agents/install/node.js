import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { homedir } from "node:os";

const STATE = `${process.env.XDG_STATE_HOME || `${homedir()}/.local/state`}/tcompact`;

const host = {
  exists: existsSync,
  read: (name) => readFile(`${STATE}/${name}`, "utf8"),
  write: (name, text) => mkdir(STATE, { recursive: true }).then(() => writeFile(`${STATE}/${name}`, text)),
  run: ([program, ...words], { stdin, timeoutMs }) =>
    new Promise((resolve, reject) => {
      const child = execFile(program, words, { maxBuffer: 1 << 30 }, (error, stdout, stderr) => {
        clearTimeout(timer);
        if (error && typeof error.code !== "number") reject(error);
        else resolve({ exitCode: error?.code ?? 0, stdout, stderr });
      });
      // The timeout of execFile would still wait for whatever holds the pipes.
      const timer = setTimeout(() => {
        child.kill("SIGKILL");
        child.stdout.destroy();
        child.stderr.destroy();
        reject(new Error("timed out"));
      }, timeoutMs);
      child.stdin?.on("error", () => {}).end(stdin);
    }),
};
