"""The help texts of arguments that several commands have."""

MODEL_HELP = "a directory, a Hub id or an export"
OUTPUT_HELP = "the file to write, or - for standard output"
DATA_DIR_HELP = "the directory of built-in corpora (default: $HF_SLU_DATA)"
