//! Stores signatures, and finds them by the digest of their receipt.

use evalvault_cas::Batch;

use super::sets;
use super::vault::Vault;
use crate::base::task::boxed;
use crate::base::{Error, Result};
use crate::pure::evidence::Receipt;
use crate::pure::signing::Signature;

impl Vault {
    /// Stores a signature. It is durable on return, and storing it again adds nothing.
    pub async fn add_signature(&self, signature: &Signature) -> Result<()> {
        let batch = self.store.batch().await?;
        signature.put(&batch).await?;
        Ok(batch.commit().await?)
    }

    /// Every stored signature on `receipt`. One that does not verify is an error of the kind `Corrupt`.
    pub async fn signatures(&self, receipt: &Receipt) -> Result<Vec<Signature>> {
        signatures(self, receipt).await
    }
}

#[boxed]
pub(crate) async fn signatures(vault: &Vault, receipt: &Receipt) -> Result<Vec<Signature>> {
    let (receipt, mut signatures) = (receipt.digest(), Vec::new());
    for link in vault.store.members(&sets::signatures_on(&receipt), None).await? {
        let signature = Signature::parse_for(&vault.store.read(&link.digest).await?, receipt);
        signatures.push(signature.map_err(|why| Error::corrupt(format!("signature {}: {why}", link.digest)))?);
    }
    Ok(signatures)
}

impl Signature {
    pub(crate) async fn put(&self, batch: &Batch) -> Result<()> {
        let link = batch.put(self.to_bytes()).await?;
        Ok(batch.add_to_set(&sets::signatures_on(&self.receipt()), link).await?)
    }
}
