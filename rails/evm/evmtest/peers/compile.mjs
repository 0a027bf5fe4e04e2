// Compiles every .sol file here to out/CONTRACT.json, as {abi, bytecode}.
import fs from "node:fs";
import solc from "solc";

process.chdir(import.meta.dirname);
const read = (path) => fs.readFileSync(path, "utf8");
const files = fs.readdirSync(".").filter((name) => name.endsWith(".sol"));
const input = {
  language: "Solidity",
  sources: Object.fromEntries(files.map((name) => [name, { content: read(name) }])),
  settings: {
    optimizer: { enabled: true },
    outputSelection: Object.fromEntries(files.map((name) => [name, { "*": ["abi", "evm.bytecode.object"] }])),
  },
};
const output = JSON.parse(
  solc.compile(JSON.stringify(input), { import: (path) => ({ contents: read(`node_modules/${path}`) }) }),
);

const errors = (output.errors ?? []).filter(({ severity }) => severity === "error");
if (errors.length > 0) throw new Error(errors.map((error) => error.formattedMessage).join("\n"));

fs.mkdirSync("out", { recursive: true });
for (const contracts of Object.values(output.contracts)) {
  for (const [name, { abi, evm }] of Object.entries(contracts)) {
    fs.writeFileSync(`out/${name}.json`, JSON.stringify({ abi, bytecode: `0x${evm.bytecode.object}` }));
  }
}
