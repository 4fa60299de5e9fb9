// Follows the command in argv to its end with the SDK's default timeout, and prints what each call gave as JSON.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const client = new Client({ name: "follow", version: "1" });
const env = /** @type {Record<string, string>} */ (process.env);
await client.connect(new StdioClientTransport({ command: "deskbrid", args: ["mcp", "--tools", "core"], env }));

/** @type {{ text: string, seconds: number, progress: number }[]} */
const calls = [];
do {
	const started = performance.now();
	let progress = 0;
	const { content } = await client.callTool(
		{ name: "run", arguments: { command: calls.length ? undefined : process.argv[2], timeout: 3_600_000 } },
		undefined,
		{ onprogress: () => progress++ },
	);
	const [{ text }] = /** @type {{ text: string }[]} */ (content);
	calls.push({ text, seconds: (performance.now() - started) / 1000, progress });
} while (calls.at(-1)?.text.startsWith("reason=timeout"));

await client.close();
console.log(JSON.stringify(calls));
