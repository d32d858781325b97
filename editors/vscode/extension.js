// Starts one `fsmr lsp` for each project. VS Code loads this only in a trusted workspace: see package.json.
const path = require("node:path");
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

// By name, since VS Code has no language of its own for CSV or TOML.
const FILES = "**/*.{yaml,yml,json,json5,jsonl,toml,csv,CSV,tsv}";

let clients = [];
let queue = Promise.resolve();

async function isProject(config) {
  const text = Buffer.from(await vscode.workspace.fs.readFile(config)).toString();
  return /\bsource["']? *:/.test(text) && /\bjobs["']? *:/.test(text);
}

async function start() {
  const settings = vscode.workspace.getConfiguration("fsmr");
  for (const config of await vscode.workspace.findFiles(settings.get("configs"), "**/{node_modules,.venv}/**")) {
    if (!(await isProject(config))) continue;
    const folder = vscode.workspace.getWorkspaceFolder(config).uri.fsPath;
    const program = settings.get("path");
    const command = path.basename(program) === program ? program : path.resolve(folder, program);
    const server = { command, args: ["lsp", "--config", config.fsPath], options: { cwd: folder } };
    const client = new LanguageClient("fsmr", "fsmr", server, { documentSelector: [{ scheme: "file", pattern: FILES }] });
    clients.push(client);
    client.start().catch(() => {
      vscode.window.showErrorMessage(`Cannot start ${command}. Install fsmr[lsp], or set fsmr.path.`);
    });
  }
}

async function deactivate() {
  const running = clients;
  clients = [];
  await Promise.allSettled(running.map((client) => client.dispose()));
}

function restart() {
  const again = () => deactivate().then(start);
  return (queue = queue.then(again, again));
}

function activate(context) {
  context.subscriptions.push(
    vscode.commands.registerCommand("fsmr.restart", restart),
    vscode.workspace.onDidChangeWorkspaceFolders(restart),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("fsmr") && restart()),
  );
  return restart();
}

module.exports = { activate, deactivate };
