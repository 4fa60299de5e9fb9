// tsc fails on an expected error that does not occur, so it must reject each of these lines.
import { Client, type DeskbridError } from "./deskbrid.mts";

const client = new Client();
// @ts-expect-error: command is required.
client.processRun({});
// @ts-expect-error: there is no such parameter.
client.processRun({ command: "ls", timeout_ms: 1 });
// @ts-expect-error: args is a list.
client.processRun({ command: "ls", args: "-l" });
// @ts-expect-error: there is no such stream.
client.processRead({ pid: 1, stream: "stdin" });
// @ts-expect-error: the signal belongs in the second argument.
client.ping({ signal: AbortSignal.abort() });
// @ts-expect-error: there is no such event.
client.subscribe(["process.exit"]);
// @ts-expect-error: this needs a Connection.
client.terminalTake({ id: "work" });

const ran = await client.processRun({ command: "ls" });
// @ts-expect-error: there is no such field.
ran.output;
// @ts-expect-error: it may be null.
ran.exit_code + 1;
// @ts-expect-error: it may be absent.
ran.signal.length;
// @ts-expect-error: there is no such reason.
ran.reason === "exited";
// @ts-expect-error: there is no such code.
(error: DeskbridError) => error.code === "notfound";
