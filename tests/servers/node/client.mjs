// Runs a job through the gateway with MCP's TypeScript client, and prints what it received.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const { modules, command, steps } = JSON.parse(readFileSync(0, "utf8"));
const sdk = (path) => createRequire(`${modules}/`)(`@modelcontextprotocol/sdk/${path}.js`);
const { Client } = sdk("client/index");
const { StdioClientTransport } = sdk("client/stdio");

const client = new Client({ name: "test", version: "1" });
const [program, ...args] = command;
await client.connect(new StdioClientTransport({ command: program, args, env: process.env }));
// Once it has the list, the client checks each result against its tool's output schema.
await client.listTools();

async function call(name, given) {
  const result = await client.callTool({ name, arguments: given });
  const text = result.content.map((block) => block.text).join("\n");
  if (result.isError) throw new Error(text);
  return text;
}

const received = [];
for (const { tool, arguments: given, searches, needs } of steps) {
  const texts = [await call(tool, given)];
  const handle = texts[0].match(/stored as (R\d+)/);
  for (const search of searches) {
    while (handle && !texts.at(-1).includes(needs)) {
      texts.push(await call("search", { source: handle[1], ...search }));
      const more = texts.at(-1).match(/offset=(\d+) for more/);
      if (!more) break;
      search.offset = Number(more[1]);
    }
  }
  received.push(texts);
}
await client.close();
console.log(JSON.stringify(received));
