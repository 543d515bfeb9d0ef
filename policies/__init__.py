"""The shipped Rego policies and the WebAssembly module that they compile to."""
