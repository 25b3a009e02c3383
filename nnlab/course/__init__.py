"""One module a lesson. Every `Exercise` at the top level of a module here is found by its name."""
