# The decoder's modules as one extension.
include "plan.py"
include "reader.py"
