// Starts `bps lsp`, again when its settings change, and `bps dap` for each debug session. Everything else is in those two.

const { execFile } = require("child_process");
const { commands, debug, window, workspace, DebugAdapterExecutable } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

// Says so if `bps` cannot be run, since VS Code shows nothing when a debug adapter is missing.
async function canRunBps() {
  const command = workspace.getConfiguration("bps").get("path");
  const cwd = workspace.workspaceFolders?.[0].uri.fsPath;
  const error = await new Promise((done) => execFile(command, ["--version"], { cwd }, done));
  if (!error) return true;
  window
    .showErrorMessage(`Cannot run "${command}" (${error.code}). Put bps on the PATH, or set bps.path.`, "Open settings")
    .then((chosen) => chosen && commands.executeCommand("workbench.action.openSettings", "bps.path"));
  return false;
}

async function start() {
  if (!(await canRunBps())) return;
  const settings = workspace.getConfiguration("bps");
  const args = settings.get("api") ? ["lsp", "--api", settings.get("api")] : ["lsp"];
  // Other schemes, such as that of the old side of a diff, hold texts whose imports cannot be followed.
  const options = { documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "bps" })) };
  client = new LanguageClient("bps", "Blueprint script", { command: settings.get("path"), args }, options);
  return client.start();
}

async function stop() {
  if (client?.isRunning()) await client.stop();
}

// Fills in what a debug configuration leaves out. Without a launch.json it is empty, and means the file that is being edited.
async function resolveDebugConfiguration(_folder, given) {
  if (!(await canRunBps())) return undefined;
  if (!given.request) return { ...given, type: "bps", request: "launch", name: "Run this file", program: "${file}" };
  if (given.request !== "attach") return given;
  const ask = (prompt, password) => window.showInputBox({ prompt, password, ignoreFocusOut: true });
  const port = given.port ?? (await ask("The port that the game listens on"));
  const token = port && (given.token ?? (await ask("The game's token", true))?.trim());
  // Giving nothing cancels the session.
  return token === undefined ? undefined : { ...given, port, token };
}

function createDebugAdapterDescriptor(session) {
  const command = workspace.getConfiguration("bps").get("path");
  return new DebugAdapterExecutable(command, ["dap"], { cwd: session.workspaceFolder?.uri.fsPath });
}

exports.activate = (context) => {
  const restart = (change) => change.affectsConfiguration("bps") && stop().then(start);
  context.subscriptions.push(
    workspace.onDidChangeConfiguration(restart),
    debug.registerDebugConfigurationProvider("bps", { resolveDebugConfiguration }),
    debug.registerDebugAdapterDescriptorFactory("bps", { createDebugAdapterDescriptor }),
  );
  return start();
};

exports.deactivate = stop;
