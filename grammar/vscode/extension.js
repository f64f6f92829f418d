// Starts `bps lsp`, and starts it again when its settings change. Everything else is in the server.

const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

function start() {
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

exports.activate = (context) => {
  const restart = (change) => change.affectsConfiguration("bps") && stop().then(start);
  context.subscriptions.push(workspace.onDidChangeConfiguration(restart));
  return start();
};

exports.deactivate = stop;
