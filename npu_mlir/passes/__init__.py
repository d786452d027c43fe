"""The passes, one a file, in a folder for each stage of the pipeline."""
