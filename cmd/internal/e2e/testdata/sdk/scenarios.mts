// Runs the scenario that its argument names. The test that starts it sets the deadline.
import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { setTimeout } from "node:timers/promises";
import { Client, DeskbridError, LostError, NotSentError, UntrustedError } from "./deskbrid.mts";

const client = new Client();

async function sleeper(starter = client): Promise<number> {
  return (await starter.processStart({ command: "sleep", args: ["600"], stdin: true })).pid;
}

async function awaitWaiters(pid: number, count: number): Promise<void> {
  while ((await client.debugInspect({ path: `processes/${pid}` })).waiters.length !== count) await setTimeout(5);
}

const scenarios: Record<string, () => Promise<void>> = {
  async errors() {
    await assert.rejects(client.terminalKill({ id: "nothing" }), { code: "not_found", message: /nothing/ });
    await assert.rejects(
      client.processWrite({ pid: await sleeper(), data: "x".repeat(2 ** 20), timeout: 100 }),
      (error) => error instanceof DeskbridError && error.code === "timeout" && error.written !== undefined,
    );

    const connection = await client.connect();
    await assert.rejects(connection.processRun({ command: "cat", data: "€".repeat(3e6) }), { code: "too_large" });
    assert.deepEqual(await connection.ping(), {});
    connection.close();
    await assert.rejects(connection.ping(), NotSentError);
    await assert.rejects(new Client({ socket: "absent.sock" }).ping(), NotSentError);
    await assert.rejects(new Client({ socket: "." }).ping(), NotSentError);
  },

  async options() {
    process.env["DESKBRID_WORKSPACE"] = "inherited";
    for (const [workspace, expected] of [[undefined, "inherited"], ["shop", "shop"], ["", undefined]]) {
      const row = await client.processInfo({ pid: await sleeper(new Client({ workspace, client: "test" })) });
      assert.deepEqual([row.workspace, row.client], [expected, "test"]);
    }

    const held = await client.subscribe(["confirmation.requested"]);
    const run = new Client({ require_confirmation: true }).processRun({ command: "true" });
    const denied = assert.rejects(run, { code: "denied" });
    for await (const event of held) {
      await client.confirmationDeny({ confirmation_id: event.confirmation_id! });
      break; // This must close the connection, or the program would not exit.
    }
    await denied;
  },

  async events() {
    for (let i = 0; i < 20; i++) {
      const subscription = await client.subscribe(["process.*"]);
      const { pid } = await client.processStart({ command: "false" });
      const seen = [];
      for await (const event of subscription) {
        seen.push([event.event, event.pid, event.exit_code]);
        if (event.event === "process.exited") subscription.close();
      }
      assert.deepEqual(seen, [["process.started", pid, undefined], ["process.exited", pid, 1]]);
    }
    const subscription = await client.subscribe();
    await assert.rejects(subscription.nextEvent({ signal: AbortSignal.timeout(1) }), { name: "TimeoutError" });
    const pid = await sleeper();
    assert.equal((await subscription.nextEvent()).pid, pid);
    subscription.close();
  },

  async concurrent() {
    const connection = await client.connect();
    for (const caller of [client, connection]) {
      const pid = await sleeper();
      const wait = caller.processWait({ pid });
      const texts = Array.from({ length: 30 }, (_, n) => `${n}\n`.repeat(100_000));
      const runs = await Promise.all(texts.map((data) => caller.processRun({ command: "cat", data, max_bytes: 2 ** 20 })));
      assert.ok(runs.every((ran, n) => ran.stdout === texts[n]));
      await caller.processStop({ pid });
      assert.equal((await wait).signal, "TERM");
    }
    connection.close();
  },

  async cancel() {
    const pid = await sleeper();
    const other = client.processWait({ pid });
    for (const caller of [client, await client.connect()]) {
      const controller = new AbortController();
      const { signal } = controller;
      await caller.ping({}, { signal });
      assert.equal(getEventListeners(signal, "abort").length, 0);
      const wait = caller.processWait({ pid }, { signal });
      await awaitWaiters(pid, 2);
      controller.abort(new RangeError());
      await assert.rejects(wait, RangeError);
      await assert.rejects(caller.processStop({ pid }, { signal }), RangeError);
      await awaitWaiters(pid, 1);
    }
    await client.processStop({ pid });
    assert.ok((await other).exited);
  },

  async restart() {
    const pid = await sleeper();
    for (let i = 0; i < 3; i++) {
      const subscription = await client.subscribe();
      await client.daemonRestart();
      assert.ok((await client.processExists({ pid })).exists);
      await assert.rejects(async () => {
        for await (const _ of subscription);
      }, LostError);
      await assert.rejects(subscription.ping(), NotSentError);
    }

    const lost = assert.rejects(client.processWait({ pid }), LostError);
    await awaitWaiters(pid, 1);
    process.kill((await client.daemonInfo()).worker_pid, "SIGKILL");
    await lost;
  },

  async large() {
    const data = "€😀é\u2028\n".repeat(300_000);
    const ran = await client.processRun({ command: "cat", data, max_bytes: 2 ** 23, buffer_size: 2 ** 23 });
    assert.ok(ran.stdout === data);
  },

  async takeover() {
    const { id } = await client.terminalCreate({ command: "cat" });
    const connection = await client.connect();
    await connection.terminalTake({ id });
    assert.deepEqual(await connection.terminalWrite({ id, data: "a" }), { written: 1 });
    await assert.rejects(client.terminalWrite({ id, data: "b" }), DeskbridError);
    await connection.terminalRelease({ id });
    await client.terminalWrite({ id, data: "c" });
    connection.close();
  },

  async peers() {
    await assert.rejects(new Client({ socket: "full.sock" }).ping(), { code: "limit_reached" });
    for (const socket of ["cut.sock", "other.sock"]) await assert.rejects(new Client({ socket }).ping(), LostError);
    const subscription = await new Client({ socket: "flood.sock" }).subscribe();
    for (let i = 0; i < 4096; i++) await subscription.nextEvent();
    const last = await subscription.nextEvent();
    assert.deepEqual([last.event, last.count], ["event.dropped", 5000 - 4096]);
  },

  // This runs as root, and the daemon as nobody.
  async trust() {
    await client.ping();
    const socket = process.env["DESKBRID_SOCKET"];
    delete process.env["DESKBRID_SOCKET"];
    await new Client({ socket }).ping();
    await assert.rejects(client.ping(), UntrustedError);
    process.seteuid!(65534);
    await client.ping();
  },
};

await scenarios[process.argv[2]!]!();
