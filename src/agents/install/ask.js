const BINARY = "__BINARY__";
const TOOL = __TOOL__;

// Runs `tcompact hook`. Why that failed is noted for `tcompact doctor`, and then thrown.
async function ask(host, flags, event) {
  // An upgrade may have moved it.
  const program = (await host.exists(BINARY)) ? BINARY : "tcompact";
  const run = async (more, stdin, timeoutMs) => {
    const started = Date.now();
    const done = await host.run([program, "hook", "__AGENT__", ...more], { stdin, timeoutMs }).catch((error) => {
      const isSlow = Date.now() - started >= timeoutMs * 0.9;
      if (isSlow) throw new Error(`${program} did not answer in ${timeoutMs / 1000} s`);
      throw new Error(program === BINARY ? error.message : `${BINARY} is gone, and no tcompact on the PATH runs`);
    });
    if (done.exitCode) throw new Error(done.stderr.replace(/^tcompact: /, "") || `${program} exited ${done.exitCode}`);
    return done.stdout;
  };
  try {
    const patience = Number(await run(["--probe"], "", 5_000)) || 20_000;
    return event && (await run(flags, JSON.stringify(event), patience));
  } catch (error) {
    await host.write("__AGENT__.failed", error.message).catch(() => {});
    throw error;
  }
}
