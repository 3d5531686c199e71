"""Commands: absl flags in, one library call, text out."""
