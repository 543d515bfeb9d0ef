"""From a caller's draft to planned changes: staging, settling, and all that follows."""
