"""`policy`: one network for any number of slices, users and sub-channels (docs/policy.md)."""
