"""One module for each operation. Released code here changes only behind `workflow.patched`."""
