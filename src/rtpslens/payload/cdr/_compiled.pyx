# The decoder's modules as one extension.
include "plan.py"
include "spans.py"
include "reader.py"
