"""One file per feature of donewatch. Every file here is found by itself."""
