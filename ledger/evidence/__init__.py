"""Evidence for an outside auditor: bundles, disclosures and witnesses."""
