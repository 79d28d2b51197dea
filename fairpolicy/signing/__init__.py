"""Keys, Sigstore bundles and attestations, all offline. The only user of cryptography."""
