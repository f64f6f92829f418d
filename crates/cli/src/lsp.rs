//! `bps lsp`: starts the language server.

use bpvm::Error;

use crate::api::Api;
use crate::report::Outcome;

#[derive(clap::Args)]
pub struct Lsp {
    #[command(flatten)]
    api: Api,
    /// Changes nothing. Some editors pass it to every server.
    #[arg(long, hide = true)]
    stdio: bool,
}

impl Lsp {
    pub fn execute(self) -> Outcome {
        let api = || self.api.read().map_err(|error| error.to_string());
        Ok(bpvm_lsp::serve(Api::built_in()?, &api, self.api.file()).map_err(Error::new)?)
    }
}
